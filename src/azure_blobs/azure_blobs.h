#pragma once

#include <functional>

#include "net/http.h"

// libreble_azure: Microsoft's SDK, as a library of its own that is loaded on demand. It words and
// signs the requests, and we send them, so that they have the same retries and limits as any other.
namespace reble::azure {

// The first that is given counts. With none, Entra's default chain is asked.
struct Login {
  std::string sas_token;
  std::string account;
  std::string account_key;
  std::string token;
  std::string tenant_id;
  std::string client_id;
  std::string client_secret;
};

struct Call {
  enum class Kind : uint8_t { Read, Describe, Write, WriteBlock, JoinBlocks, Remove, List };

  Kind kind = Kind::Read;
  std::string container_url;
  std::string blob;  // For a list, the start of the names.
  std::optional<int64_t> offset;
  std::optional<int64_t> length;
  std::string_view bytes;
  Strings blocks;
  std::string page;
};

struct Blob {
  std::string name;
  int64_t size = 0;
  std::string modified;  // In ISO 8601.
};

struct Answer {
  HttpResponse response;
  bool is_understood = true;
  std::string login_failure;
  std::vector<Blob> blobs;  // Without the folders of a hierarchical account.
  std::string next_page;
};

using Send = std::function<HttpResponse(const HttpRequest&)>;
// Thread-safe.
using Client = std::function<Answer(const Call&)>;

}  // namespace reble::azure

extern "C" __attribute__((visibility("default"))) void reble_open_azure(
    const reble::azure::Login& login, const reble::azure::Send& send, reble::azure::Client& opened);
