#include "lowdim/runtime/parallel.hpp"
#include "lowdim/svd/routes.hpp"

namespace lowdim {
namespace {

/// `top` with some of the rows below it.
Dense<double> stack(View<const double> top, const Rows& rows, Range block) {
    Dense<double> stacked(top.rows + block.size(), rows.dimension());
    copy(top, stacked.view());
    for (Index r = 0; r < block.size(); ++r) rows.read(block.begin + r, stacked[top.rows + r]);
    return stacked;
}

/// R of Z = Q R. It has the singular values and the right vectors of Z.
Dense<double> streamed_triangle(const Rows& rows) {
    const Index order = rows.dimension(), height = std::max<Index>(4 * order, 512);
    Dense<double> triangle(order, order);
    parallel_reduce(
        Blocks(rows.size(), 4 * height),
        [&](Range segment) {
            Dense<double> part(order, order);
            for (Range block : Blocks(segment, height)) part = qr_triangle(stack(part, rows, block));
            report_progress("QR factorization", segment.end, rows.size());
            return part;
        },
        [&](const Dense<double>& part) {
            Dense<double> both(2 * order, order);
            copy(triangle.view(), both.view());
            copy(part.view(), both.view().row_block({order, 2 * order}));
            triangle = qr_triangle(both);
        });
    return triangle;
}

}  // namespace

Spectrum direct_svd(const Rows& rows, Index count) {
    const bool tall = rows.size() > 2 * rows.dimension();
    Spectrum spectrum = right_singular_pairs(tall ? streamed_triangle(rows) : stack({}, rows, {0, rows.size()}));
    spectrum.truncate(count);
    return spectrum;
}

}  // namespace lowdim
