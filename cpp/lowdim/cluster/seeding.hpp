// Starting centres. k-means++ is in plus_plus.cpp, and the others in seeding.cpp.
#pragma once

#include "lowdim/cluster/partition.hpp"
#include "lowdim/runtime/random.hpp"

namespace lowdim {

/// Greedy k-means++ (Arthur and Vassilvitskii, 2007): each seed is the best of `trials` rows drawn
/// in proportion to their weighted squared distance from the seeds so far. 0 means 2 + ln(count).
std::vector<Id> kmeans_plus_plus(const Problem& problem, Index count, Random random, Index trials = 0);

/// Distinct rows, drawn in proportion to their weights.
std::vector<Id> random_rows(const Problem& problem, Index count, Random random);

/// The means of a random partition in which no cluster is empty.
Points random_label_means(const Problem& problem, Index count, Random random);

}  // namespace lowdim
