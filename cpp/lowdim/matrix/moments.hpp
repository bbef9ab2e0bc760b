// Summaries of columns and rows, from which callers choose working coordinates.
#pragma once

#include <vector>

#include "lowdim/matrix/rows.hpp"

namespace lowdim {

struct ColumnMoments {
    std::vector<double> mean;       ///< Not finite if the column has a cell that is not.
    std::vector<double> deviation;  ///< Root mean square about the mean; exactly zero if constant.
    /// A value from the middle of the column. Unlike the mean it ignores outliers, and subtracting
    /// it keeps integers exact, so that tied distances stay tied.
    std::vector<double> middle;
};

/// One pass over the cells, accurate at any offset and magnitude.
ColumnMoments column_moments(const Storage& storage, Weights weights = {});

/// The Euclidean length of each row, without overflow or underflow. Sparse rows need the origin at zero.
std::vector<double> row_lengths(const Rows& rows);

}  // namespace lowdim
