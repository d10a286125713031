// The part of NIXL's C API that the adapter calls, and a few methods of its C++ class. The C API
// gives one code for most errors, so only the methods can say which it was.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>

#include "common/shared_library.h"
#include "transfer/environment.h"
#include "transfer/status.h"

namespace stuntrig::transfer {

// The config struct's layout differs between versions. In each, zeros mean no threads and no
// listener, so this is more zeros than any of them reads.
inline constexpr std::uint64_t kAgentConfig[32] = {};

// What each backend is created with.
struct BackendConfig {
  Variables variables;
  std::string engineConfig;
};

// The C++ object behind one of the C API's agents, backends, lists or requests, each of which is a
// struct of one pointer. Its options and parameters are the C++ objects themselves.
inline void* inner(void* wrapper) { return *static_cast<void**>(wrapper); }

class Nixl {
  explicit Nixl(const std::string& path);

  SharedLibrary library_;
  SharedLibrary::Symbol bind(const char* name) const {
    return library_.symbol(std::string("nixl_capi_") + name);
  }

  SharedLibrary::Symbol method(const char* mangled) const { return library_.symbol(mangled); }

 public:
  // Loads libnixl_capi.so and UCX, once in a process, with `variables` set meanwhile. Throws if it
  // cannot.
  static std::shared_ptr<const Nixl> open(const std::string& path, const Variables& variables);

  template <typename... Args>
  using Call = Status (*const)(Args...);
  using Ptr = void*;
  using Out = void**;
  using Name = const char*;
  using Size = std::size_t;

  Call<Name, const void*, Out> createAgent = bind("create_configured_agent");
  Call<Ptr> destroyAgent = bind("destroy_agent");

  Call<Ptr, Name, Out, Out> getPluginParams = bind("get_plugin_params");
  Call<Ptr, Ptr, Out, Out> getBackendParams = bind("get_backend_params");
  Call<Ptr, Out> getPlugins = bind("get_available_plugins");
  Call<Ptr, Size*> stringCount = bind("string_list_size");
  Call<Ptr, Size, Name*> stringAt = bind("string_list_get");
  Call<Ptr> destroyStrings = bind("destroy_string_list");
  Call<Ptr, Size*> memoryKindCount = bind("mem_list_size");
  Call<Ptr, Size, int*> memoryKindAt = bind("mem_list_get");
  Call<Ptr, Out> iterateParams = bind("params_create_iterator");
  Call<Ptr, Name*, Name*, bool*> nextParam = bind("params_iterator_next");
  Call<Ptr> destroyParamIterator = bind("params_destroy_iterator");
  Call<Ptr> destroyMemoryKinds = bind("destroy_mem_list");
  Call<Out> createParams = bind("create_params");
  Call<Ptr, Name, Name> addParam = bind("params_add");
  Call<Ptr> destroyParams = bind("destroy_params");
  Call<Ptr, Name, Ptr, Out> createBackend = bind("create_backend");
  Call<Ptr> destroyBackend = bind("destroy_backend");

  Call<Out> createOptions = bind("create_opt_args");
  Call<Ptr> destroyOptions = bind("destroy_opt_args");
  Call<Ptr, Ptr> addBackend = bind("opt_args_add_backend");
  Call<Ptr, bool> setHasNotif = bind("opt_args_set_has_notif");
  Call<Ptr, const void*, Size> setNotif = bind("opt_args_set_notif_msg");

  Call<int, Out> createRegList = bind("create_reg_dlist");
  Call<Ptr> destroyRegList = bind("destroy_reg_dlist");
  Call<Ptr, std::uintptr_t, Size, std::uint64_t, const void*, Size> addRegDesc =
      bind("reg_dlist_add_desc");
  Call<Ptr, Ptr, Ptr> registerMem = bind("register_mem");
  Call<Ptr, Ptr, Ptr> deregisterMem = bind("deregister_mem");

  Call<Ptr, Ptr, Ptr, Ptr> queryMem = bind("query_mem");
  Call<Out> createAnswers = bind("create_query_resp_list");
  Call<Ptr> destroyAnswers = bind("destroy_query_resp_list");
  Call<Ptr, Size, bool*> hasAnswer = bind("query_resp_list_has_value");
  Call<Ptr, Size, Out> answerAt = bind("query_resp_list_get_params");

  Call<int, Out> createXferList = bind("create_xfer_dlist");
  Call<Ptr> destroyXferList = bind("destroy_xfer_dlist");
  Call<Ptr, std::uintptr_t, Size, std::uint64_t> addXferDesc = bind("xfer_dlist_add_desc");

  Call<Ptr, Out, Size*> getLocalMD = bind("get_local_md");
  Call<Ptr, Ptr, Out, Size*, Ptr> getLocalPartialMD = bind("get_local_partial_md");
  Call<Ptr, Name, Ptr> makeConnection = bind("agent_make_connection");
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
  Call<Ptr, Ptr, std::uint64_t*> getTelemetry = bind("get_xfer_telemetry");
  Call<Ptr, Ptr, Out> queryBackend = bind("query_xfer_backend");
  Call<Ptr, Ptr> releaseRequest = bind("release_xfer_req");
  Call<Ptr> destroyRequest = bind("destroy_xfer_req");

  Call<Ptr, Ptr, Ptr> getNotifs = bind("get_notifs");
  Call<Out> createNotifMap = bind("create_notif_map");
  Call<Ptr> destroyNotifMap = bind("destroy_notif_map");
  Call<Ptr, Size*> senderCount = bind("notif_map_size");
  Call<Ptr, Size, Name*> senderAt = bind("notif_map_get_agent_at");
  Call<Ptr, Name, Size*> notifCount = bind("notif_map_get_notifs_size");
  Call<Ptr, Name, Size, const void**, Size*> notifAt = bind("notif_map_get_notif");

  // Methods of nixlAgent. Each takes `inner` objects, returns a nixl_status_t, and may throw.
  template <typename... Args>
  using Method = int (*const)(void*, Args...);
  using Text = const std::string&;

  Method<Text, std::string&> exactLoadRemoteMD = method(
      "_ZN9nixlAgent12loadRemoteMDERKNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEERS5_");
  Method<const int&, Ptr, Ptr, Text, Out, Ptr> exactCreateRequest = method(
      "_ZNK9nixlAgent13createXferReqERK14nixl_xfer_op_tRK12nixlDescListI13nixlBasicDescES7_RKNSt7"
      "__cxx1112basic_stringIcSt11char_traitsIcESaIcEEERP12nixlXferReqHPK21nixlAgentOptionalArgs");
  Method<Ptr, Ptr> exactPostRequest =
      method("_ZNK9nixlAgent11postXferReqEP12nixlXferReqHPK21nixlAgentOptionalArgs");
  Method<Ptr> exactRequestStatus = method("_ZNK9nixlAgent13getXferStatusEP12nixlXferReqH");
  Method<Text, Text, Ptr> exactGenNotif = method(
      "_ZNK9nixlAgent8genNotifERKNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEES7_PK21nixlAge"
      "ntOptionalArgs");
};

}  // namespace stuntrig::transfer
