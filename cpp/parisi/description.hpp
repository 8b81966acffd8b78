#pragma once
#include <vector>

#include "parisi/ladder.hpp"
#include "parisi/solve.hpp"

// From the solver's variables to the results that its caller sees.
namespace pmle::parisi {

/// Appends the ladder's maximum and its distinct images. What a reflection cannot tell from 0 is 0.
void append_images(const Functional& functional, const Ladder& ladder,
                   std::vector<Maximum>& maxima);

}  // namespace pmle::parisi
