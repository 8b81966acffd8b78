#include "bindings/arguments.hpp"
