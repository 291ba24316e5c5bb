import java.nio.ByteBuffer;
import java.util.HashMap;
import java.util.stream.IntStream;

// Uses the JIT, the collector, threads, native buffers, a child, and the faults that the JVM handles.
public class Workers {
    static long work(int seed) {
        var table = new HashMap<Integer, String>();
        long sum = ByteBuffer.allocateDirect(1234567).capacity();
        for (int round = 0; round < 200000; round++) {
            table.put(round % 5000, seed + ":" + round);
            try {
                sum += table.get(round % 50000 == 49999 ? -1 : round % 5000).length();
            } catch (NullPointerException absent) {
                sum++;
            }
        }
        return sum;
    }

    static int descend() {
        return 1 + descend();
    }

    public static void main(String[] words) throws Exception {
        System.out.println(IntStream.range(0, 4).parallel().mapToLong(Workers::work).sum());
        System.gc();
        System.out.println(new ProcessBuilder("sh", "-c", "exit 5").start().waitFor());
        try {
            descend();
        } catch (StackOverflowError error) {
            System.out.println("overflow");
        }
        System.exit(3);
    }
}
