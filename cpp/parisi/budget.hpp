#pragma once
#include "parisi/scaling.hpp"
#include "parisi/solve.hpp"

// The error budget. A maximum comes with the error of its m and of its integration. All that the
// driver adds to those is added here, and here the total is held to the tolerance.
namespace pmle::parisi {

/// Adds the effect of the noise's floor, and of rounding, to a maximum in the model's units.
void add_scaling_errors(const Scaling& scaling, Maximum& maximum);

/// The error of standing in for a continuous signal with the nodes of a rule. Noise smooths phi,
/// but a strong signal spreads the nodes' fields wider than the noise. A kink between two then
/// costs at most an eighth of its jump, times their weight and spacing.
double quadrature_error(const Model& model, const Maximum& maximum);
void add_quadrature_error(const Model& model, Maximum& maximum);

/// Finds the maxima that tie, widens the errors to cover them, and says if that is good enough.
void judge(Solution& solution, double tolerance);

}  // namespace pmle::parisi
