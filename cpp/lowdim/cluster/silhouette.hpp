// Silhouette widths (Rousseeuw, 1987), without a matrix of distances.
#pragma once

#include <span>

#include "lowdim/distance/pairs.hpp"

namespace lowdim {

/// Both sides of `pairs` are the same rows, in order of their labels.
/// A row that is alone in its cluster has width 0.
std::vector<double> silhouette_widths(const Pairs& pairs, std::span<const Id> labels, Index clusters);

}  // namespace lowdim
