#pragma once

/// INNET_API marks a function that a public header declares and the `impl` folder beside it
/// defines. By default the header includes the definition, which is inline. The CMake target
/// innet::compiled defines INNET_COMPILED, and compiles each definition once.
#ifdef INNET_COMPILED
#define INNET_API
#else
#define INNET_API inline
#endif
