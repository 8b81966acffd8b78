#pragma once
#include <span>
#include <stdexcept>
#include <vector>

#include "parisi/site.hpp"

namespace pmle::parisi {

/// The fields would need more nodes than the solver allows.
struct TooFine : std::length_error {
  TooFine() : std::length_error("gamma has cells too narrow or too high to resolve") {}
};

struct Range {
  double low;
  double high;
};

/// Sorts the ranges and joins those that overlap.
void merge_ranges(std::vector<Range>& ranges);

/// Increasing nodes and the logarithms of their quadrature weights.
struct Mesh {
  std::vector<double> nodes;
  std::vector<double> log_weights;
};

/// A field near which phi bends sharply: its singularities lie `strip` from the real line.
struct Shock {
  double field;
  double strip;
};

/// What the integrand looks like, as the trapezoid spacing that would resolve it.
struct Smoothness {
  double coarse;  // in the zones
  double fine;    // between them; 0 if it has true kinks there
  double finest;  // at the sharpest shock
  std::span<const Shock> shocks;
  std::span<const Zone> zones;
  std::span<const double> cuts;  // further points at which it may jump
};

/// Covers the ranges with the trapezoid rule, which is spectrally accurate on a smooth integrand
/// that dies out, or with Gauss panels where those need fewer nodes. Both treat 0 as a mirror.
void build_mesh(std::span<const Range> ranges, const Smoothness& smoothness, Mesh& mesh);

}  // namespace pmle::parisi
