// The pass over the rows in FastICA (Hyvärinen, 1999).
#pragma once

#include "lowdim/kernels/dense.hpp"

namespace lowdim {

/// G(s) is ln cosh s, -exp(-s^2 / 2) or s^4 / 4; g is its derivative.
enum class Contrast { logcosh, exp, cube };

/// For white rows z and each row w of `unmixing`, the fixed-point update E[z g(w.z)] - w E[g'(w.z)].
Dense<double> ica_update(View<const double> white, View<const double> unmixing, Contrast contrast);

}  // namespace lowdim
