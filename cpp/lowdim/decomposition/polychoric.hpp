// Polychoric correlations in two steps (Olsson, 1979): given each item's thresholds, each pair's correlation is the
// one under which its cross-table is most likely.
#pragma once

#include "lowdim/matrix/rows.hpp"

namespace lowdim {

/// Levels are numbered from 0. This number itself marks a missing answer.
constexpr Index most_levels = 16;

/// `answers` has a row per item, and `thresholds` each item's finite cuts in rising order. A pair gives NaN if one of
/// its items is constant in the rows that have both. Weights count rows.
Dense<double> polychoric(View<const std::uint8_t> answers, const std::vector<std::vector<double>>& thresholds,
                         Weights weights);

}  // namespace lowdim
