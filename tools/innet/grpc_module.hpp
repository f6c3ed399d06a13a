#pragma once

#include <dlfcn.h>

#include <cstdlib>
#include <filesystem>

#include <innet/core/error.hpp>
#include <innet/p4runtime/channel.hpp>

namespace innet::cli {

/// gRPC is in a module, so that the other commands start fast, and where its libraries are absent.
/// Throws Error if that was not built, or cannot be loaded.
inline control::Connector grpc_connector() {
#ifdef INNET_GRPC_MODULE
  setenv("GRPC_VERBOSITY", "NONE", 0);  // A failure is one line, unless the user asks for more.
  // A run path would not do, since a sanitizer's dlopen ignores the command's.
  const auto prefix = std::filesystem::read_symlink("/proc/self/exe").parent_path().parent_path();
  void* module = dlopen((prefix / INNET_GRPC_MODULE).c_str(), RTLD_NOW);
  void* entry = module == nullptr ? nullptr : dlsym(module, "innet_grpc_connector");
  if (entry == nullptr) {
    throw Error("deploy, status and events need " INNET_GRPC_MODULE " and gRPC's libraries: " +
                std::string(dlerror()));
  }
  control::Connector connector;
  reinterpret_cast<void (*)(control::Connector*)>(entry)(&connector);
  return connector;
#else
  throw Error(
      "this innet was built without gRPC, which deploy, status and events need; install "
      "pkg-config, libgrpc++-dev and libprotozero-dev, and configure and build again");
#endif
}

}  // namespace innet::cli
