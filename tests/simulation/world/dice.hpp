#pragma once

#include "proxy/async/loop.hpp"

/// Draws from the current loop's seeded generator.
namespace backstop::test::dice {

inline bool chance(double probability) { return Loop::current().draw() < probability; }
inline std::size_t below(std::size_t bound) { return Loop::current().random_bits() % bound; }
inline Duration up_to(Duration most) { return scaled(most, Loop::current().draw()); }

template <class T>
T one_of(std::initializer_list<T> options) {
  return std::data(options)[below(options.size())];
}

}  // namespace backstop::test::dice
