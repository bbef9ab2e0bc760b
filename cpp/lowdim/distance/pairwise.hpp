// The storing consumers: whole matrices of distances.
#pragma once

#include "lowdim/distance/pairs.hpp"

namespace lowdim {

/// out(item, query). If `symmetric`, the two sides are the same rows, and each pair is measured once.
template <class T>
void pairwise_distances(const Pairs& pairs, bool symmetric, View<T> out);

/// The pairs i < j of one set of rows, in SciPy's condensed order.
template <class T>
void condensed_distances(const Pairs& pairs, T* out);

/// From each query to the item beside it, with the bits that a search for neighbours gives.
std::vector<double> listed_distances(const Pairs& pairs, std::span<const Id> queries, std::span<const Id> items);

}  // namespace lowdim
