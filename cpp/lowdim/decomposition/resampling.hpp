// Spectra of shuffled and resampled tables. Each replicate has its own random stream and one thread.
#pragma once

#include "lowdim/matrix/rows.hpp"

namespace lowdim {

/// A row per replicate: the squared singular values, largest first, after each column is shuffled alone.
Dense<double> permuted_spectra(const Rows& rows, Index replicates, std::uint64_t seed);

struct BootstrapOptions {
    Index components;
    Index replicates;
    /// Rows are drawn in runs of this length, wrapping round the end.
    Index block_length = 1;
    /// Whether each replicate is standardized afresh.
    bool scale = false;
    std::uint64_t seed = 0;
    /// Positive. Rows are drawn with equal chances, and take their weights along.
    Weights weights = {};
};

/// Each has a row per replicate.
struct BootstrapResult {
    Dense<double> shares;
    /// The shares that the replicate's components take of the rows that it left out; NaN if there are none.
    Dense<double> left_out_shares;
    Dense<double> vectors;  ///< Column by column within each component.
};

/// `rows` is dense, and already centred and scaled as a whole.
BootstrapResult bootstrap_components(const Rows& rows, const BootstrapOptions& options);

}  // namespace lowdim
