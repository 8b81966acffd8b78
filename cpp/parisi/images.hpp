#pragma once
#include <vector>

#include "parisi/rsb_sequence.hpp"

// From the solver's variables to the results that its caller sees.
namespace pmle::parisi {

Maximum described(const Problem& problem, const RsbSequence& sequence);

/// Appends the maximum and its distinct images. What a reflection cannot tell from 0 is 0.
void append_images(const Functional& functional, const RsbSequence& sequence, Maximum maximum,
                   std::vector<Maximum>& maxima);

}  // namespace pmle::parisi
