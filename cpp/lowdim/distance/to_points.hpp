// All distances from rows to a few points.
#pragma once

#include "lowdim/distance/screen.hpp"

namespace lowdim {

void squared_distances_to_points(const Rows& rows, const Points& points, View<double> out);

/// Each row's nearest point, in the cells that are not NaN. A row with none stands at the origin.
std::vector<Id> nearest_on_observed(View<const double> rows, View<const double> points);

}  // namespace lowdim
