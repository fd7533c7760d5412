#include "storage/engine_gateway.h"

#include <pugixml.hpp>

#include <format>

#include "base/ids.h"
#include "base/threads.h"

namespace reble {
namespace {

constexpr int64_t kMaxFooterBytes = int64_t{128} << 20;
constexpr std::string_view kWildcards = "*?[";

std::string stand_in(char wildcard) {
  return std::format("~reble-{}~", static_cast<int>(wildcard));
}

Properties only(const Properties& headers, const Strings& names) {
  Properties kept = headers;
  std::erase_if(kept,
                [&](const auto& header) { return !std::ranges::contains(names, header.first); });
  return kept;
}

// As much as DuckDB reads in the hope of getting the whole footer.
int64_t footer_length(int64_t file_size) {
  return std::clamp<int64_t>(file_size / 256, 32 << 10, 256 << 10);
}

}  // namespace

EngineGateway::EngineGateway(ObjectStore& store, UploadQueue& uploads)
    : store_(store),
      uploads_(uploads),
      key_(random_hex(32)),
      server_(key_, [this](const GatewayServer::Request& asked) { return answer(asked); }) {}

std::string EngineGateway::engine_path(const ObjectPath& path, bool is_second) {
  std::string text = path.text();
  if (is_second) text.replace(0, path.kind->scheme.size(), path.kind->second_scheme);
  for (const char wildcard : kWildcards)
    text = replace_all(text, std::string(1, wildcard), stand_in(wildcard));
  return text;
}

EngineAccess EngineGateway::access(bool is_second) {
  EngineAccess access{.endpoint = std::format("127.0.0.1:{}", server_.port()),
                      .last_failure = [this] {
                        const std::scoped_lock lock(mutex_);
                        return failure_;
                      }};
  for (const StoreKind& kind : store_kinds()) {
    Strings schemes{kind.scheme};
    schemes.append_range(kind.other_schemes);
    std::erase_if(schemes, [&](const std::string& scheme) {
      return (scheme == kind.second_scheme) != is_second;
    });
    access.secrets.push_back({kind.engine_secret_type, key_ + kind.scheme, std::move(schemes)});
  }
  return access;
}

void EngineGateway::fetch_footers(std::span<const SizedFile> files) {
  std::vector<ObjectRequest> requests;
  {
    const std::scoped_lock lock(mutex_);
    if (footer_bytes_ > kMaxFooterBytes / 2) {
      footers_.clear();
      footer_bytes_ = 0;
    }
    for (const auto& [location, size] : files) {
      const auto path = ObjectPath::parse(location);
      if (!path || footers_.contains(path->text()) || footer_bytes_ > kMaxFooterBytes) continue;
      footer_bytes_ += std::min(size, footer_length(size));
      requests.push_back(
          {.path = *path, .headers = {{"range", std::format("bytes=-{}", footer_length(size))}}});
    }
  }
  parallel_for(
      requests.size(),
      [&](size_t i) {
        uploads_.await(requests[i].path);
        HttpResponse response = store_.require(requests[i]);
        const std::string range = property(response.headers, "content-range");
        const int64_t size = parse_number<int64_t>(range.substr(range.find('/') + 1))
                                 .value_or(std::ssize(response.body));
        const std::scoped_lock lock(mutex_);
        footers_[requests[i].path.text()] = {
            size, only(response.headers, {"etag", "last-modified"}), std::move(response.body)};
      },
      kParallelRequests);
}

std::optional<HttpResponse> EngineGateway::answer_from_footer(const ObjectRequest& request) {
  const std::scoped_lock lock(mutex_);
  const auto found = footers_.find(request.path.text());
  if (found == footers_.end() || !request.query.empty()) return std::nullopt;
  const auto& [size, headers, bytes] = found->second;
  HttpResponse response{200, headers};
  response.headers["content-length"] = std::to_string(size);
  if (request.method == "HEAD") return response;
  const Strings range = split_list(property(request.headers, "range"), "=-");
  if (request.method != "GET" || range.size() != 3) return std::nullopt;
  const int64_t held_from = size - std::ssize(bytes);
  const int64_t first = parse_number<int64_t>(range[1]).value_or(-1);
  const int64_t last = parse_number<int64_t>(range[2]).value_or(-1);
  if (first < held_from || last < first || last >= size) return std::nullopt;
  response.status = 206;
  response.headers["content-range"] = std::format("bytes {}-{}/{}", first, last, size);
  response.body = bytes.substr(first - held_from, last - first + 1);
  return response;
}

HttpResponse EngineGateway::pass_on(const ObjectRequest& request) {
  if (auto known = answer_from_footer(request)) return *known;
  if (uploads_.take(request)) return {200, {{"etag", "\"queued\""}}};
  if (!request.path.key.empty()) uploads_.await(request.path);
  // DuckDB cleans up after a failed write, and its deletes keep to the same rules as ours.
  if (request.query.contains("delete")) {
    pugi::xml_document files;
    if (!files.load_buffer(request.body.data(), request.body.size()))
      throw Error("cannot read DuckDB's list of files to delete");
    for (const pugi::xpath_node& key : files.select_nodes("//Key"))
      store_.remove({request.path.kind, request.path.bucket, key.node().child_value()});
    return {.status = 200, .body = "<DeleteResult></DeleteResult>"};
  }
  const bool deletes = request.method == "DELETE" && request.query.empty();
  HttpResponse response = deletes ? store_.remove(request.path) : store_.send(request);
  // DuckDB looks for a file before it writes one.
  const bool is_absent = response.status == 404 && request.method == "HEAD";
  if (!response.ok() && !is_absent) throw store_.explain(request, response);
  response.headers =
      only(response.headers, {"content-length", "content-range", "etag", "last-modified"});
  return response;
}

// The key that a request is signed with says which store it is for.
ObjectPath EngineGateway::path_of(const GatewayServer::Request& asked) const {
  std::string location = asked.path;
  for (const char wildcard : kWildcards)
    location = replace_all(location, stand_in(wildcard), std::string(1, wildcard));
  for (const StoreKind& kind : store_kinds()) {
    if (!asked.headers.at("authorization").contains(key_ + kind.scheme + "/")) continue;
    if (const auto path = ObjectPath::parse(kind.scheme + ":/" + location)) return *path;
  }
  throw Error(std::format("DuckDB asked for {}, which is in no object store", location));
}

HttpResponse EngineGateway::answer(const GatewayServer::Request& asked) {
  std::optional<Error> failure;
  try {
    return pass_on(
        {asked.method, path_of(asked), asked.query, only(asked.headers, {"range"}), asked.body});
  } catch (const Error& error) {
    failure = error;
  } catch (const std::exception& error) {
    failure = Error(error.what());
  }
  const std::scoped_lock lock(mutex_);
  failure_ = failure;
  return {.status = kGatewayFailure};
}

}  // namespace reble
