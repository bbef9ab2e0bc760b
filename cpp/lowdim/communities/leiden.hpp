// Communities of high modularity, each of them connected.
#pragma once

#include <cstdint>

#include "lowdim/communities/network.hpp"

namespace lowdim {

struct LeidenOptions {
    double resolution = 1;
    Index starts = 1, most_iterations = 2;
    /// A start ends once an iteration gains no more modularity than this.
    double tolerance = 0;
    std::uint64_t seed = 0;
};

struct Communities {
    Labels labels;
    double modularity;
    Index iterations;
};

Communities leiden(const Network& network, const LeidenOptions& options);

}  // namespace lowdim
