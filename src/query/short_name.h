// Reduces a demangled C++ or Rust name to what a person would say.
//
//     std::__cxx11::list<int, std::allocator<int> >::push_back(int const&)   std::list<>::push_back
//     <app::Node<T> as core::clone::Clone>::clone::h0123456789abcdef         app::Node<>::clone
//     `anonymous namespace'::run::__l2::<lambda_1>::operator()      run::{lambda#1}::operator()
#pragma once

// Returns a new string. Any text is accepted; one that is no such name comes back much as it was.
char *short_name(const char *name);
