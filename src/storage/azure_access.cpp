#include <pugixml.hpp>

#include <format>
#include <sstream>

#include "base/ids.h"
#include "base/own_library.h"
#include "base/threads.h"
#include "net/url.h"
#include "storage/azure_account.h"
#include "storage/store_kind.h"

namespace reble {
namespace {

using CallKind = azure::Call::Kind;

// A block's name does as the ETag of a part. All of a file's must be equally long.
std::string block_name(const ObjectRequest& request) {
  return to_base64(
      std::format("{}-{:0>5}", request.query.at("uploadId"), request.query.at("partNumber")));
}

Strings blocks_to_join(std::string_view parts) {
  pugi::xml_document document;
  document.load_buffer(parts.data(), parts.size());
  Strings blocks;
  for (const pugi::xpath_node& tag : document.select_nodes("//ETag"))
    blocks.emplace_back(tag.node().child_value());
  return blocks;
}

azure::Call call_for(const ObjectRequest& request) {
  azure::Call call{.blob = request.path.key};
  if (request.query.contains("list-type")) {
    call = {.kind = CallKind::List,
            .blob = request.query.at("prefix"),
            .page = property(request.query, "continuation-token")};
  } else if (request.method == "PUT") {
    call.kind = request.query.empty() ? CallKind::Write : CallKind::WriteBlock;
    call.bytes = request.body;
    if (!request.query.empty()) call.blocks = {block_name(request)};
  } else if (request.method == "POST") {
    call.kind = CallKind::JoinBlocks;
    call.blocks = blocks_to_join(request.body);
  } else if (request.method != "GET") {
    call.kind = request.method == "HEAD" ? CallKind::Describe : CallKind::Remove;
  } else if (const Strings range = split_list(property(request.headers, "range"), "=-");
             !range.empty()) {
    call.offset = std::stoll(range.at(1));
    if (range.size() > 2) call.length = std::stoll(range[2]) - *call.offset + 1;
  }
  return call;
}

std::string listing_of(const azure::Answer& answer) {
  pugi::xml_document document;
  pugi::xml_node page = document.append_child("ListBucketResult");
  page.append_child("NextContinuationToken").text() = answer.next_page.c_str();
  for (const azure::Blob& blob : answer.blobs) {
    pugi::xml_node file = page.append_child("Contents");
    file.append_child("Key").text() = blob.name.c_str();
    file.append_child("Size").text() = blob.size;
    file.append_child("LastModified").text() = blob.modified.c_str();
  }
  std::ostringstream text;
  page.print(text, "", pugi::format_raw);
  return text.str();
}

HttpResponse in_s3_terms(const azure::Call& call, azure::Answer answer) {
  HttpResponse& response = answer.response;
  if (!answer.is_understood) return {.failure = kNoStoreAnswer};
  if (!response.ok()) {
    // An answer to HEAD has no body.
    if (response.body.empty())
      response.body = std::format("<Code>{}</Code>",
                                  underscored(property(response.headers, "x-ms-error-code"), ""));
  } else if (call.kind == CallKind::List) {
    response.body = listing_of(answer);
  } else if (call.kind == CallKind::WriteBlock) {
    response.headers["etag"] = call.blocks.front();
  } else if (call.kind == CallKind::JoinBlocks) {
    response.body = "<CompleteMultipartUploadResult></CompleteMultipartUploadResult>";
  }
  return std::move(response);
}

// Blob Storage, through which the files of ADLS Gen2 are reached too.
class AzureAccess : public StoreAccess {
 public:
  AzureAccess(Properties properties, StoreContext& context)
      : properties_(std::move(properties)), context_(context) {}

  [[nodiscard]] std::string endpoint() const override {
    return first_property(properties_, {"adls.account-host", "adls.blob-storage-authority"});
  }

  std::string bucket_url(const std::string& bucket) override {
    return container(bucket).account.container_url;
  }

  void complete(const ObjectRequest& /*request*/, HttpRequest& /*prepared*/) override {}

  HttpResponse send(const ObjectRequest& request, const HttpRequest& /*prepared*/,
                    HttpClient& /*http*/) override {
    // Blocks need no start, and Azure discards those that are never joined.
    if (request.query.contains("uploads"))
      return {.status = 200, .body = std::format("<UploadId>{}</UploadId>", random_hex(16))};
    if (request.method == "DELETE" && !request.query.empty()) return {.status = 204};
    const Container& opened = container(request.path.bucket);
    azure::Call call = call_for(request);
    call.container_url = opened.account.container_url;
    azure::Answer answer = opened.client(call);
    if (!answer.response.ok()) throw_if_interrupted();
    if (!answer.login_failure.empty()) {
      const azure::Login& login = opened.account.login;
      throw Error(
          Exit::Usage,
          std::format("cannot log in to the Azure account {}: {}", login.account,
                      quotable(answer.login_failure, {login.client_secret, login.account_key,
                                                      login.sas_token, login.token})),
          "check " + source());
    }
    return in_s3_terms(call, std::move(answer));
  }

  // The SDK renews its tokens by itself.
  void was_refused(const HttpRequest& /*sent*/) override {}

  [[nodiscard]] std::string source() const override {
    return "adls.account-key, adls.sas-token or the Entra identity (adls.client-secret, or az "
           "login)";
  }

  Properties java_access(const std::string& bucket, bool with_credentials) override {
    if (!with_credentials) return {};
    const AzureAccount& account = container(bucket).account;
    const azure::Login& login = account.login;
    return {{"adls.sas-token." + account.host, login.sas_token},
            {"adls.auth.shared-key.account.name", login.account_key.empty() ? "" : login.account},
            {"adls.auth.shared-key.account.key", login.account_key},
            {"adls.token", login.token}};
  }

 private:
  struct Container {
    AzureAccount account;
    azure::Client client;
  };

  const Container& container(const std::string& bucket) {
    static const auto open = reinterpret_cast<decltype(&reble_open_azure)>(
        function_beside_library("libreble_azure.so", "reble_open_azure"));
    const std::scoped_lock lock(mutex_);
    if (const auto known = containers_.find(bucket); known != containers_.end())
      return known->second;
    Container opened{AzureAccount(properties_, context_.environment, bucket)};
    open(
        opened.account.login,
        [http = context_.http.get()](const HttpRequest& request) { return http->send(request); },
        opened.client);
    return containers_.emplace(bucket, std::move(opened)).first->second;
  }

  Properties properties_;
  StoreContext& context_;
  std::mutex mutex_;
  std::map<std::string, Container> containers_;
};

}  // namespace

std::unique_ptr<StoreAccess> open_azure(const Properties& properties, StoreContext& context) {
  return std::make_unique<AzureAccess>(properties, context);
}

}  // namespace reble
