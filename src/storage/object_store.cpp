#include "storage/object_store.h"

#include <pugixml.hpp>

#include <ctime>
#include <format>
#include <sstream>

#include "base/ids.h"
#include "base/threads.h"
#include "net/paging.h"
#include "net/url.h"

namespace reble {
namespace {

constexpr int kMaxTries = 3;
constexpr int64_t kFirstStorePauseMs = 100;
constexpr size_t kMaxListingPages = 50'000;  // Of 1,000 files each.

// Credentials that say nothing of their end are kept until they are refused.
int64_t lifetime_ms(const Properties& vended) {
  int64_t end = INT64_MAX;
  for (const StoreKind& kind : store_kinds()) {
    for (const auto& [account, time] : properties_under(vended, kind.expiry_property))
      end = std::min(end, parse_number<int64_t>(time).value_or(INT64_MAX));
  }
  return std::max<int64_t>(end - system_now_ms(), 1000);
}

bool is_refusal(const HttpResponse& response) {
  // An answer to HEAD has no body to tell by.
  return response.status == 401 || response.status == 403 ||
         (response.status == 400 && (response.body.empty() || response.body.contains("Token")));
}

// A time that cannot be read is taken for the far future, so that the file never looks old.
// By our clock, so that an age comes out right even if that is wrong.
int64_t modified_ms(const std::string& text, int64_t lead_ms) {
  // A date in a header has whole seconds, and spends time on its way.
  constexpr int64_t kNoiseMs = 60'000;
  std::tm time{};
  return strptime(text.c_str(), "%Y-%m-%dT%H:%M:%S", &time) == nullptr
             ? INT64_MAX
             : (int64_t{timegm(&time)} * 1000) - (std::abs(lead_ms) > kNoiseMs ? lead_ms : 0);
}

bool completes_upload(const ObjectRequest& request) {
  return request.method == "POST" && request.query.contains("uploadId");
}

// S3 sends 200 as soon as it starts on a slow write, and a failure then comes in the body. It also
// sends 400 for an upload that stalled.
bool is_passing_failure(const ObjectRequest& request, const HttpResponse& response) {
  if (response.ok()) return request.method != "GET" && response.body.contains("<Error>");
  const std::string code = xml_field(response, "Code");
  return code == "RequestTimeout" || code == "OperationAborted";
}

bool has_asked_range(const ObjectRequest& request, const HttpResponse& response) {
  const Strings sent = split_list(property(response.headers, "content-range"), " -/");
  if (sent.size() != 4) return false;
  const std::string asked = property(request.headers, "range");
  const auto first = parse_number<uint64_t>(sent[1]);
  const auto last = parse_number<uint64_t>(sent[2]);
  if (!first || !last || *last - *first + 1 != response.body.size()) return false;
  const bool ends_file = parse_number<uint64_t>(sent[3]) == *last + 1;
  const std::string start = std::format("bytes={}-", *first);
  return asked.starts_with(start) && (ends_file || asked == start + sent[2]);
}

// A proxy may answer 200 for reasons of its own, and S3 may cut an answer short after sending 200.
// Taken at its word, either would lose a file or hide one.
bool is_false_success(const ObjectRequest& request, const HttpResponse& response) {
  if (!response.ok()) return response.failure == kNoStoreAnswer;
  if (response.status == 206) return !has_asked_range(request, response);
  if (request.query.contains("list-type")) return !response.body.contains("</ListBucketResult>");
  if (completes_upload(request)) return !response.body.contains("</CompleteMultipartUploadResult>");
  if (request.query.contains("tagging"))
    return request.method == "GET" && !response.body.contains("TagSet");
  return request.method == "PUT" && !response.headers.contains("etag");
}

std::shared_ptr<Grants::Grant> new_grant(const Properties& vended,
                                         const std::function<Properties()>& renew) {
  auto grant = std::make_shared<Grants::Grant>([renew] {
    Properties renewed = renew();
    const int64_t lasts = lifetime_ms(renewed);
    return Grants::Grant::Fetched{std::move(renewed), lasts};
  });
  grant->put({vended, lifetime_ms(vended)});
  return grant;
}

// A catalog may give a bare scheme as a prefix. Empty for another kind of store.
std::string spelt_prefix(const std::string& prefix) {
  const auto path = ObjectPath::parse(prefix.contains("://") ? prefix : prefix + "://");
  return path ? replace_all(path->text(), ":///", "://") : "";
}

HttpRequest prepare(StoreAccess& store, const ObjectRequest& request) {
  // curl would resolve them, and so reach another object.
  if (const std::string key = "/" + request.path.key + "/";
      key.contains("/./") || key.contains("/../"))
    throw Error(request.path.text() + ": a path in an object store cannot have . or .. in it");
  HttpRequest prepared{
      request.method,
      store.bucket_url(request.path.bucket) + "/" + url_encode(request.path.key, "/"),
      request.headers, request.body};
  prepared.reads_file = request.method == "GET" && request.query.empty();
  if (!request.query.empty()) prepared.url += "?" + url_encode(request.query);
  if (request.method == "PUT" || request.method == "POST")
    prepared.headers.try_emplace("content-type", "application/octet-stream");
  store.complete(request, prepared);
  return prepared;
}

// Keys and tags keep their carriage returns, and may be all spaces.
constexpr unsigned kExactXml =
    (pugi::parse_default & ~pugi::parse_eol) | pugi::parse_ws_pcdata_single;

// S3's document of a file's tags: those of `present`, which is one too, and these.
std::string with_tags(const pugi::xml_document& present, Properties tags) {
  for (const pugi::xpath_node& tag : present.select_nodes("//Tag"))
    tags.try_emplace(tag.node().child_value("Key"), tag.node().child_value("Value"));
  pugi::xml_document document;
  pugi::xml_node root = document.append_child("Tagging");
  root.append_attribute("xmlns") = "http://s3.amazonaws.com/doc/2006-03-01/";
  pugi::xml_node set = root.append_child("TagSet");
  for (const auto& [key, value] : tags) {
    pugi::xml_node tag = set.append_child("Tag");
    tag.append_child("Key").text() = key.c_str();
    tag.append_child("Value").text() = value.c_str();
  }
  std::ostringstream text;
  root.print(text, "", pugi::format_raw);
  return text.str();
}

}  // namespace

void ObjectStore::configure(const Properties& properties) {
  properties_ = storage_properties(properties);
  // A private CA that is set for the catalog would not know a cloud's own hosts.
  for (const StoreKind& kind : store_kinds()) {
    if (properties.contains("ssl.cabundle") &&
        !property(properties, kind.endpoint_property).empty())
      properties_["ssl.cabundle"] = properties.at("ssl.cabundle");
  }
}

void ObjectStore::grant(const std::string& prefix, const Properties& vended,
                        const std::function<Properties()>& renew) {
  if (const std::string folder = spelt_prefix(prefix); !folder.empty() && !vended.empty())
    grants_.add(folder, new_grant(vended, renew));
}

void ObjectStore::grant_to_table(const std::string& table, const std::string& prefix,
                                 const Properties& vended,
                                 const std::function<Properties()>& renew) {
  if (const std::string start = spelt_prefix(prefix); !start.empty() && !vended.empty())
    grants_.add_for_table(table, start, new_grant(vended, renew));
}

void ObjectStore::note_table_file(const std::string& table, const std::string& file) {
  if (file.starts_with(table) && file[table.size()] == '/') return;
  if (const auto path = ObjectPath::parse(file)) grants_.note_file(table, path->text());
}

Grants::Found ObjectStore::grant_for(const ObjectRequest& request) {
  return grants_.find(request.path.text() + property(request.query, "prefix"));
}

Properties ObjectStore::vended_for(const ObjectRequest& request) {
  const auto grant = grant_for(request).grant;
  return grant ? grant->get() : Properties();
}

bool ObjectStore::is_our_own_store(const StoreKind& kind, const Properties& vended) {
  return access_with(kind, vended).store->endpoint() == access_with(kind, {}).store->endpoint();
}

ObjectStore::Access& ObjectStore::access_with(const StoreKind& kind, const Properties& vended) {
  const std::scoped_lock lock(mutex_);
  if (!context_.http) {
    context_.http =
        std::make_unique<HttpClient>(http_settings(properties_, context_.environment, "s3."));
  }
  Access& access = accesses_[{&kind, vended}];
  if (access.store) return access;
  Properties own = properties_;
  access.properties = vended;
  if (kind.has_credentials_in(vended)) {
    for (const std::string& key : kind.displaced_properties) own.erase(key);
    access.properties["s3.remote-signing-enabled"] = "false";
  }
  access.properties.merge(own);
  access.store = kind.open(access.properties, context_);
  return access;
}

HttpResponse ObjectStore::send(const ObjectRequest& request) {
  const auto [grant, is_borrowed] = grant_for(request);
  HttpResponse response = send_with(grant, request);
  // A table's credentials may stop at its own folder, and ours reach the files that it imported.
  if (!is_borrowed || !is_refusal(response) || !is_our_own_store(*request.path.kind, grant->get()))
    return response;
  grants_.stop_borrowing(request.path.text());
  return send_with(nullptr, request);
}

HttpResponse ObjectStore::send_with(const std::shared_ptr<Grants::Grant>& grant,
                                    const ObjectRequest& request) {
  for (int tries = 1;; ++tries) {
    const Properties vended = grant ? grant->get() : Properties();
    StoreAccess& store = *access_with(*request.path.kind, vended).store;
    const HttpRequest prepared = prepare(store, request);
    HttpResponse response = store.send(request, prepared, *context_.http);
    // A completion whose answer was lost has used up its upload. Our files' names are unique.
    if (completes_upload(request) && xml_field(response, "Code") == "NoSuchUpload" &&
        send({.method = "HEAD", .path = request.path}).ok())
      return {.status = 200,
              .body = "<CompleteMultipartUploadResult></CompleteMultipartUploadResult>"};
    if (const bool has_failed = is_passing_failure(request, response);
        has_failed || is_false_success(request, response)) {
      response.status = 500;
      if (!has_failed) response = {.failure = kNoStoreAnswer};
      if (tries == kMaxTries) return response;
      pause_for(kFirstStorePauseMs * tries);
      continue;
    }
    if (response.ok() || tries == kMaxTries) return response;
    if (store.follows_bucket(request.path.bucket, prepared, response)) continue;
    if (!is_refusal(response)) return response;
    if (grant) grant->was_refused(vended);
    store.was_refused(prepared);
  }
}

Error ObjectStore::explain(const ObjectRequest& request, const HttpResponse& response) {
  const Properties vended = vended_for(request);
  const StoreKind& kind = *request.path.kind;
  const Access& access = access_with(kind, vended);
  const std::string code = xml_field(response, "Code");
  const bool reads = request.method == "GET" || request.method == "HEAD";
  const std::string what = std::format("cannot {} {}{}", reads ? "read" : "write",
                                       request.path.text(), property(request.query, "prefix"));
  if (response.status == 404 && code != "NoSuchBucket" && code != "ContainerNotFound" && reads)
    return Error(what + ": there is no such file");

  Strings secrets;
  for (const auto& [key, value] : access.properties) {
    if (key.contains("secret") || key.ends_with("token") || key.contains("sas-token.") ||
        key.ends_with("account-key") || key.ends_with("connection-string"))
      secrets.push_back(value);
  }
  secrets.push_back(property(context_.environment, "AWS_SESSION_TOKEN"));
  const std::string said =
      std::format("{} {} {}", response.summary(), code, xml_field(response, "Message"));
  const std::string message =
      std::format("{} at {}: {}", what, shown_url(access.store->bucket_url(request.path.bucket)),
                  quotable(said, secrets));
  if (code == "NoSuchUpload") return Error(message, "the store gave up the upload; try again");
  if (response.status == 404)
    return {Exit::Usage, message,
            std::format("create the {}, or correct warehouse.catalog.warehouse",
                        code == "ContainerNotFound" ? "container" : "bucket")};
  if (code.ends_with("InvalidBucketName") || code.ends_with("InvalidObjectName"))
    return {Exit::Usage, message, "correct the path in warehouse.catalog.warehouse"};
  if (response.status == 429 || response.status >= 500)
    return Error(message, "the store is failing or busy; try again later");
  if (response.status == 416) return Error(message, "the file is shorter than its table says");
  if (response.is_untrusted)
    return {Exit::Usage, message, "for a private CA, name its file in SSL_CERT_FILE"};
  if (response.status == 0 && response.was_sent)
    return {Exit::Usage, message,
            std::format("check that the store at {} is working, and try again",
                        kind.endpoint_property)};
  if (!is_refusal(response)) return {Exit::Usage, message, kind.endpoint_hint};
  const std::string source = kind.has_credentials_in(vended)
                                 ? "the credentials that the catalog hands out"
                                 : access.store->source();
  return {Exit::Usage, message, "check the access of " + source};
}

HttpResponse ObjectStore::require(const ObjectRequest& request) {
  HttpResponse response = send(request);
  if (!response.ok()) throw explain(request, response);
  return response;
}

HttpResponse ObjectStore::remove(const ObjectPath& file) {
  const StoreAccess& store = *access_for(file).store;
  if (const Properties tags = store.delete_tags(); !tags.empty()) {
    const Properties query{{"tagging", ""}};
    HttpResponse present = send({.path = file, .query = query});
    if (!present.ok()) return present;
    pugi::xml_document present_tags;
    // Those that we could not read would be lost.
    if (!present_tags.load_buffer(present.body.data(), present.body.size(), kExactXml))
      return {.status = 500};
    const std::string document = with_tags(present_tags, tags);
    HttpResponse tagged =
        send({"PUT",
              file,
              query,
              {{"x-amz-sdk-checksum-algorithm", "SHA256"},
               {"x-amz-checksum-sha256", to_base64(*from_hex(sha256_hex(document)))}},
              document});
    if (!tagged.ok()) return tagged;
  }
  if (!store.allows_deletes()) return {.status = 204};
  return send({.method = "DELETE", .path = file});
}

bool ObjectStore::keeps_removed(const ObjectPath& file) {
  return !access_for(file).store->allows_deletes();
}

Properties ObjectStore::java_access(const ObjectPath& path, bool with_credentials) {
  const Access& access = access_for(path);
  Properties java = java_properties(access.properties);
  java.merge(access.store->java_access(path.bucket, with_credentials));
  std::erase_if(java, [](const auto& entry) { return entry.second.empty(); });
  return java;
}

std::string ObjectStore::read_range(const ObjectPath& file, int64_t offset, int64_t length) {
  if (offset < 0 || length <= 0 || length > INT64_MAX - offset) return {};
  HttpResponse response =
      require({.path = file,
               .headers = {{"range", std::format("bytes={}-{}", offset, offset + length - 1)}}});
  // A store may ignore the range and send it all.
  return response.status == 206
             ? std::move(response.body)
             : response.body.substr(std::min<size_t>(offset, response.body.size()), length);
}

std::vector<ListedFile> ObjectStore::list(const ObjectPath& folder) {
  const std::string prefix =
      folder.key + (folder.key.empty() || folder.key.ends_with('/') ? "" : "/");
  ObjectRequest request{.path = {folder.kind, folder.bucket, ""},
                        .query = {{"list-type", "2"}, {"prefix", prefix}}};
  const std::string failure = "cannot list " + folder.text();
  const auto unfit = [&](const char* fault) {
    return Error(Exit::Usage, std::format("{}: {}", failure, fault),
                 "check that the store supports ListObjectsV2, and any proxy on the way to it");
  };
  std::vector<ListedFile> found;
  for (Paging paging(failure, kMaxListingPages);;) {
    const HttpResponse answer = require(request);
    pugi::xml_document document;
    const bool is_xml = document.load_buffer(answer.body.data(), answer.body.size(), kExactXml);
    const pugi::xml_node page = document.child("ListBucketResult");
    if (!is_xml || page.empty()) throw unfit("the store's answer is not a listing");
    const int64_t lead_ms = answer.clock_lead_ms().value_or(0);
    for (const pugi::xml_node& file : page.children("Contents")) {
      const std::string key = file.child_value("Key");
      // Callers delete what they list.
      if (!key.starts_with(prefix)) throw unfit("the store names files outside that folder");
      found.push_back({ObjectPath{folder.kind, folder.bucket, key}.text(),
                       file.child("Size").text().as_llong(),
                       modified_ms(file.child_value("LastModified"), lead_ms)});
    }
    const std::string next = page.child_value("NextContinuationToken");
    if (next.empty() && page.child("IsTruncated").text().as_bool())
      throw unfit("the store gives a part of the list, and no token for the rest");
    if (!paging.goes_on(next)) return found;
    request.query["continuation-token"] = next;
  }
}

}  // namespace reble
