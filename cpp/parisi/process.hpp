#pragma once
#include <array>
#include <span>
#include <vector>

#include "parisi/problem.hpp"

// phi and the law of the local field, for a given m and mu.
namespace pmle::parisi {

struct Process {
  Space space;
  double inverse_temperature = kInfinity;
  double mu = 0;
  std::vector<Cell> cells;  // from the starting time to S; it may be empty
};

/// phi, phi_y and phi_yy at the starting time, one after another for each field.
std::vector<double> phi_at(const Process& process, std::span<const double> fields);

struct FieldLaw {
  std::vector<double> fields;
  std::vector<double> masses;
  std::vector<double> densities;
};

/// The law of the field after the first `cells` cells, one or more, on quadrature nodes.
FieldLaw field_law(const Process& process, const Law& start, std::size_t cells);

/// Lower bounds on the noise's and the entropy's share of psi, and of the algorithmic value, at the
/// moments that the process itself has; and its S. Its cells must start at time 0.
std::array<double, 3> witness_bounds(const Process& process, const Law& start,
                                     const Covariance& xi);

/// At zero temperature, the probability that x ends in each bin between increasing `edges`, and in
/// the two beyond them. There is a row for each starting field.
std::vector<double> ending_law(const Process& process, std::span<const double> fields,
                               std::span<const double> edges);

}  // namespace pmle::parisi
