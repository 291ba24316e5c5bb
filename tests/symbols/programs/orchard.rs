// Generic functions, methods and closures.
use std::collections::BTreeMap;

struct Basket<T>(Vec<T>);

impl<T: Clone> Basket<T> {
    #[inline(never)]
    fn fill(&mut self, fruit: T, count: usize) {
        self.0.extend((0..count).map(|_| fruit.clone()));
    }
}

#[inline(never)]
fn harvest(count: usize) -> BTreeMap<usize, String> {
    (0..count).map(|tree| (tree, tree.to_string())).collect()
}

fn main() {
    let count = std::env::args().count();
    let mut basket = Basket(Vec::new());
    basket.fill(7u32, count);
    println!("{} {}", harvest(count).len(), basket.0.len());
}
