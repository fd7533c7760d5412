#pragma once

#include "storage/gateway_server.h"
#include "storage/object_store.h"
#include "storage/storage.h"
#include "storage/upload_queue.h"

namespace reble {

// Stands in for the object store, as DuckDB sees it, and passes each request on. A running query
// cannot be given new credentials, so this is how one outlives them. It also spares DuckDB every
// secret, and gives its reads the same retries and errors as ours. Thread-safe.
class EngineGateway {
 public:
  EngineGateway(ObjectStore& store, UploadQueue& uploads);

  // The spelling under which DuckDB takes no character of the key for a wildcard.
  static std::string engine_path(const ObjectPath& path, bool is_second);
  EngineAccess access(bool is_second);
  // Fetches the ends of Parquet files side by side, since DuckDB reads each footer several times.
  void fetch_footers(std::span<const SizedFile> files);

 private:
  struct Footer {
    int64_t file_size = 0;
    Properties headers;
    std::string bytes;
  };

  HttpResponse answer(const GatewayServer::Request& asked);
  [[nodiscard]] ObjectPath path_of(const GatewayServer::Request& asked) const;
  HttpResponse pass_on(const ObjectRequest& request);
  std::optional<HttpResponse> answer_from_footer(const ObjectRequest& request);

  ObjectStore& store_;
  UploadQueue& uploads_;
  std::string key_;
  std::mutex mutex_;
  std::map<std::string, Footer> footers_;
  int64_t footer_bytes_ = 0;
  std::optional<Error> failure_;
  GatewayServer server_;
};

}  // namespace reble
