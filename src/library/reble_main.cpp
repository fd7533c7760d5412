#include "library/reble.h"

int main(int argc, char** argv) { return reble::library::run_reble({argv + 1, argv + argc}); }
