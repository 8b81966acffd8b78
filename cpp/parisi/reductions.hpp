#pragma once
#include "parisi/maximum.hpp"
#include "parisi/model.hpp"

// What can be known of a model's maxima with no PDE.
namespace pmle::parisi {

/// Those vectors that meet the constraints, in which every z is as near as it can be to one of
/// these values.
std::vector<Maximum> constant_maxima(const Model& model, std::vector<double> values);

/// Whether heat excites so few entries from 0, against a field or a penalty, that they do not
/// interact in a double.
bool dilute(const Model& model);

/// The vector 0, with those excitations if the model is dilute.
std::vector<Maximum> vanishing_maxima(const Model& model);

/// The maxima, if the constraints leave only constant vectors or none. Otherwise it makes the
/// constraints consistent, and fixes an S that they imply.
std::optional<std::vector<Maximum>> reduce_constraints(Model& model);

/// With a fitted offset or a fixed norm, the far ends of a wide interval would set the scale of
/// everything. This cuts them off, which is right unless the estimate nears the cut.
std::optional<Model> narrowed(const Model& model);

/// At a given mean, S is least on the two values of a finite space on either side of it, and
/// greatest on its two ends. If the penalty on S is so steep that no entry gains by any other
/// value, this is the model on those two.
std::optional<Model> on_two_values(const Model& model);

/// A fitted offset makes the penalty -b3 Z^2 / 4, where Z^2 = S^2 - v^4, and the rest of the value
/// is at most linear in Z. So a large S leaves only vectors that are all but constant.
struct NormCap {
  double norm = kInfinity;    // beyond this S ...
  double rival = -kInfinity;  // ... no value but an isolated constant's exceeds this
};
NormCap norm_cap(const Model& model);

/// A constant vector is isolated if no entry ever gains by a change. The solver gets its value from
/// large terms that cancel, with an error that could hide a sparse rival. This puts in the exact
/// value, adds those beyond the cap, and sorts.
void add_isolated_constants(const Model& model, double cap, std::vector<Maximum>& maxima);

}  // namespace pmle::parisi
