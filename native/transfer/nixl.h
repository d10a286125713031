// The part of NIXL's C API that the adapter calls. Every pointer that it hands out is opaque.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

#include "common/shared_library.h"
#include "transfer/status.h"

namespace stuntrig::transfer {

class Nixl {
  SharedLibrary library_;
  SharedLibrary::Symbol bind(const char* name) const {
    return library_.symbol(std::string("nixl_capi_") + name);
  }

 public:
  // Sets the process's UCX variables, then opens libnixl_capi.so. Throws if it cannot.
  explicit Nixl(const std::string& path);

  template <typename... Args>
  using Call = Status (*const)(Args...);
  using Ptr = void*;
  using Out = void**;
  using Name = const char*;
  using Size = std::size_t;

  Call<Name, const void*, Out> createAgent = bind("create_configured_agent");
  Call<Ptr> destroyAgent = bind("destroy_agent");

  Call<Out> createParams = bind("create_params");
  Call<Ptr> destroyParams = bind("destroy_params");
  Call<Ptr, Name, Ptr, Out> createBackend = bind("create_backend");
  Call<Ptr> destroyBackend = bind("destroy_backend");

  Call<Out> createOptions = bind("create_opt_args");
  Call<Ptr> destroyOptions = bind("destroy_opt_args");
  Call<Ptr, bool> setHasNotif = bind("opt_args_set_has_notif");
  Call<Ptr, const void*, Size> setNotif = bind("opt_args_set_notif_msg");

  Call<int, Out> createRegList = bind("create_reg_dlist");
  Call<Ptr> destroyRegList = bind("destroy_reg_dlist");
  Call<Ptr, std::uintptr_t, Size, std::uint64_t, const void*, Size> addRegDesc =
      bind("reg_dlist_add_desc");
  Call<Ptr, Ptr, Ptr> registerMem = bind("register_mem");
  Call<Ptr, Ptr, Ptr> deregisterMem = bind("deregister_mem");

  Call<int, Out> createXferList = bind("create_xfer_dlist");
  Call<Ptr> destroyXferList = bind("destroy_xfer_dlist");
  Call<Ptr, std::uintptr_t, Size, std::uint64_t> addXferDesc = bind("xfer_dlist_add_desc");

  Call<Ptr, Out, Size*> getLocalMD = bind("get_local_md");
  Call<Ptr, const void*, Size, char**> loadRemoteMD = bind("load_remote_md");
  Call<Ptr, Name> invalidateRemoteMD = bind("invalidate_remote_md");
  Call<Ptr, Name, Ptr> checkRemoteMD = bind("check_remote_md");

  Call<Ptr, Name, Ptr, Out, Ptr> prepDlist = bind("prep_xfer_dlist");
  Call<Ptr, Ptr> releaseDlist = bind("release_xfer_dlist_handle");

  Call<Ptr, int, Ptr, const int*, Size, Ptr, const int*, Size, Out, Ptr> makeRequest =
      bind("make_xfer_req");
  Call<Ptr, int, Ptr, Ptr, Name, Out, Ptr> createRequest = bind("create_xfer_req");
  Call<Ptr, Ptr, Ptr> postRequest = bind("post_xfer_req");
  Call<Ptr, Ptr> requestStatus = bind("get_xfer_status");
  Call<Ptr, Ptr> releaseRequest = bind("release_xfer_req");
  Call<Ptr> destroyRequest = bind("destroy_xfer_req");

  Call<Ptr, Name, const void*, Size, Ptr> genNotif = bind("gen_notif");
  Call<Ptr, Ptr, Ptr> getNotifs = bind("get_notifs");
  Call<Out> createNotifMap = bind("create_notif_map");
  Call<Ptr> destroyNotifMap = bind("destroy_notif_map");
  Call<Ptr, Size*> senderCount = bind("notif_map_size");
  Call<Ptr, Size, Name*> senderAt = bind("notif_map_get_agent_at");
  Call<Ptr, Name, Size*> notifCount = bind("notif_map_get_notifs_size");
  Call<Ptr, Name, Size, const void**, Size*> notifAt = bind("notif_map_get_notif");
};

}  // namespace stuntrig::transfer
