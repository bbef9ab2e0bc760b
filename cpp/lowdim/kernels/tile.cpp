#include "lowdim/kernels/tile_loop.hpp"

namespace lowdim {

template <class T>
void multiply(const Left<T>& left, const Right<T>& right, View<T> out, Start start) {
    run_tiles<Product>(left, right, out, start);
}

template void multiply(const Left<float>&, const Right<float>&, View<float>, Start);
template void multiply(const Left<double>&, const Right<double>&, View<double>, Start);

}  // namespace lowdim
