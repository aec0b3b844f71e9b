// A rocprofiler-sdk tool that throws where THROW_IN says.
#include <cstdlib>
#include <stdexcept>
#include <string>

#include "../../../examples/sdk-tool/hsalab_sdk.h"

static void pass(const std::string &place) {
  if (place == getenv("THROW_IN")) throw std::runtime_error("thrown in " + place);
}

static int initialize(rocprofiler_client_finalize_t, void *) {
  pass("initialize");
  rocprofiler_context_id_t context{};
  auto on_call = [](rocprofiler_callback_tracing_record_t, rocprofiler_user_data_t *, void *) { pass("call"); };
  return rocprofiler_create_context(&context) ||
         rocprofiler_configure_callback_tracing_service(context, ROCPROFILER_CALLBACK_TRACING_HSA_CORE_API, nullptr, 0, on_call, nullptr) ||
         rocprofiler_start_context(context);
}

extern "C" rocprofiler_tool_configure_result_t *rocprofiler_configure(uint32_t, const char *, uint32_t, rocprofiler_client_id_t *) {
  static rocprofiler_tool_configure_result_t result = {sizeof result, initialize, [](void *) { pass("finalize"); }, nullptr};
  pass("configure");
  return &result;
}
