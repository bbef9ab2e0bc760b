// Valleys in the density of values on a line.
#pragma once

#include <limits>
#include <span>

namespace lowdim {

/// The binomial deviance of two counts, where equal densities would put `share` in the peak; 0 if it has less.
double deviance(double peak, double valley, double share);

struct Dip {
    /// Twice the log-likelihood ratio against equal densities, less what trying every place would give by chance.
    double surprise = -std::numeric_limits<double>::infinity();
    /// The valley's density as a share of the lower peak's.
    double depth = 1;
    double middle = 0;
};

/// The clearest valley between the peak of the `ordered` values below `boundary` and that of the values above.
/// Each value is `worth` that share of an independent one. `searched` counts the rows of the whole search.
///
/// A density with one mode is nowhere lower than at a place on either side, so the valley must beat both peaks
/// (Dümbgen and Walther, 2008).
Dip dip(std::span<const double> ordered, double boundary, double worth, double searched);

}  // namespace lowdim
