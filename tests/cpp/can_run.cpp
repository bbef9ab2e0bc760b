#include "lowdim/runtime/system.hpp"

int main(int, char** arguments) { return lowdim::can_run(arguments[1]) ? 0 : 77; }
