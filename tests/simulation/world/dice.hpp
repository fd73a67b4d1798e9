#pragma once

#include <cmath>

#include "proxy/async/loop.hpp"

/// Draws from the current loop's seeded generator.
namespace backstop::test::dice {

inline bool chance(double probability) { return Loop::current().draw() < probability; }
inline std::size_t below(std::size_t bound) { return Loop::current().random_bits() % bound; }
inline Duration up_to(Duration most) { return scaled(most, Loop::current().draw()); }

/// As likely to lie within any factor of two as within another.
inline double of_any_size(double least, double most) { return least * std::pow(most / least, Loop::current().draw()); }

/// The time until the next of some events that come at random.
inline Duration next_arrival(double per_second) {
  return scaled(1s, -std::log(1 - Loop::current().draw()) / per_second);
}

template <class T>
T one_of(std::initializer_list<T> options) {
  return std::data(options)[below(options.size())];
}

}  // namespace backstop::test::dice
