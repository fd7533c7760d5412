#include "azure_blobs/azure_blobs.h"

#pragma GCC visibility push(default)
#include <azure/identity/client_secret_credential.hpp>
#include <azure/identity/default_azure_credential.hpp>
#include <azure/storage/blobs.hpp>
#pragma GCC visibility pop

namespace reble::azure {
namespace {

namespace blobs = Azure::Storage::Blobs;
namespace credentials = Azure::Core::Credentials;
namespace http = Azure::Core::Http;
using Azure::Core::Context;

// One call's dealings with the store. Requests for a token belong to none.
struct Exchange {
  const Call& call;
  HttpResponse& response;
};

const Context::Key& exchange_key() {
  static const Context::Key key;
  return key;
}

class OwnedBody : public Azure::Core::IO::BodyStream {
 public:
  explicit OwnedBody(std::string bytes) : bytes_(std::move(bytes)) {}

  [[nodiscard]] int64_t Length() const override { return std::ssize(bytes_); }

 private:
  size_t OnRead(uint8_t* buffer, size_t most, const Context& /*context*/) override {
    const size_t count = bytes_.copy(reinterpret_cast<char*>(buffer), most, used_);
    used_ += count;
    return count;
  }

  std::string bytes_;
  size_t used_ = 0;
};

class Transport : public http::HttpTransport {
 public:
  Transport(azure::Send send, bool is_to_store)
      : send_(std::move(send)), is_to_store_(is_to_store) {}

  std::unique_ptr<http::RawResponse> Send(http::Request& request, const Context& context) override {
    Exchange* exchange = nullptr;
    if (is_to_store_) context.TryGetValue(exchange_key(), exchange);
    const std::vector<uint8_t> body = request.GetBodyStream()->ReadToEnd(context);
    HttpRequest sent{.method = request.GetMethod().ToString(),
                     .url = request.GetUrl().GetAbsoluteUrl(),
                     .body = {reinterpret_cast<const char*>(body.data()), body.size()},
                     .reads_file = exchange != nullptr && exchange->call.kind == Call::Kind::Read};
    for (const auto& [name, value] : request.GetHeaders()) {
      if (name != "content-length") sent.headers[name] = value;
    }
    HttpResponse own;
    HttpResponse& response = exchange == nullptr ? own : exchange->response;
    response = send_(sent);
    if (response.status == 0) throw http::TransportException(response.failure);
    auto answer = std::make_unique<http::RawResponse>(
        1, 1, static_cast<http::HttpStatusCode>(response.status), "");
    for (const auto& [name, value] : response.headers) answer->SetHeader(name, value);
    answer->SetBodyStream(
        std::make_unique<OwnedBody>(sent.reads_file && response.ok() ? "" : response.body));
    return answer;
  }

 private:
  azure::Send send_;
  bool is_to_store_;
};

// The signature covers the type, and curl would add one of its own.
class WithContentType : public http::Policies::HttpPolicy {
 public:
  std::unique_ptr<http::RawResponse> Send(http::Request& request,
                                          http::Policies::NextHttpPolicy next,
                                          const Context& context) const override {
    if (request.GetMethod() == http::HttpMethod::Put && !request.GetHeader("content-type"))
      request.SetHeader("content-type", "application/octet-stream");
    return next.Send(request, context);
  }

  [[nodiscard]] std::unique_ptr<HttpPolicy> Clone() const override {
    return std::make_unique<WithContentType>(*this);
  }
};

class GivenToken : public credentials::TokenCredential {
 public:
  explicit GivenToken(std::string token)
      : TokenCredential("adls.token"), token_(std::move(token)) {}

  credentials::AccessToken GetToken(const credentials::TokenRequestContext& /*wanted*/,
                                    const Context& /*context*/) const override {
    return {token_, std::chrono::system_clock::now() + std::chrono::hours(1)};
  }

 private:
  std::string token_;
};

template <typename Options>
Options options_with(const Send& send, bool is_to_store) {
  Options options;
  options.Retry.MaxRetries = 0;
  options.Transport.Transport = std::make_shared<Transport>(send, is_to_store);
  return options;
}

std::shared_ptr<const credentials::TokenCredential> identity_of(const Login& login,
                                                                const Send& send) {
  if (!login.sas_token.empty() || !login.account_key.empty()) return nullptr;
  if (!login.token.empty()) return std::make_shared<GivenToken>(login.token);
  if (login.client_secret.empty()) {
    return std::make_shared<Azure::Identity::DefaultAzureCredential>(
        options_with<credentials::TokenCredentialOptions>(send, false));
  }
  return std::make_shared<Azure::Identity::ClientSecretCredential>(
      login.tenant_id, login.client_id, login.client_secret,
      options_with<Azure::Identity::ClientSecretCredentialOptions>(send, false));
}

void list(const blobs::BlobContainerClient& container, const Call& call, const Context& context,
          Answer& answer) {
  blobs::ListBlobsOptions options;
  if (!call.blob.empty()) options.Prefix = call.blob;
  if (!call.page.empty()) options.ContinuationToken = call.page;
  options.Include = blobs::Models::ListBlobsIncludeFlags::Metadata;
  const auto page = container.ListBlobs(options, context);
  // The SDK takes any other document for an empty list.
  answer.is_understood = answer.response.body.contains("</EnumerationResults>");
  answer.next_page = page.NextPageToken.ValueOr("");
  for (const blobs::Models::BlobItem& blob : page.Blobs) {
    if (!blob.Details.Metadata.contains("hdi_isfolder"))
      answer.blobs.push_back({blob.Name, blob.BlobSize, blob.Details.LastModified.ToString()});
  }
}

void perform(const blobs::BlobContainerClient& container, const Call& call, Answer& answer) {
  using enum Call::Kind;
  Exchange exchange{call, answer.response};
  const Context context = Context().WithValue(exchange_key(), &exchange);
  const blobs::BlockBlobClient blob = container.GetBlockBlobClient(call.blob);
  Azure::Core::IO::MemoryBodyStream bytes(reinterpret_cast<const uint8_t*>(call.bytes.data()),
                                          call.bytes.size());
  blobs::DownloadBlobOptions part;
  if (call.offset) part.Range = http::HttpRange{*call.offset};
  if (call.length) part.Range.Value().Length = *call.length;
  switch (call.kind) {
    case Read: blob.Download(part, context); break;
    case Describe: blob.GetProperties({}, context); break;
    case Write: blob.Upload(bytes, {}, context); break;
    case WriteBlock: blob.StageBlock(call.blocks.at(0), bytes, {}, context); break;
    case JoinBlocks: blob.CommitBlockList(call.blocks, {}, context); break;
    case Remove: blob.Delete({}, context); break;
    case List: list(container, call, context, answer); break;
  }
}

class Account {
 public:
  Account(Login login, const Send& send)
      : login_(std::move(login)),
        options_(options_with<blobs::BlobClientOptions>(send, true)),
        identity_(identity_of(login_, send)) {
    options_.PerOperationPolicies.push_back(std::make_unique<WithContentType>());
  }

  Answer answer(const Call& call) {
    Answer answer;
    try {
      perform(container_at(call.container_url), call, answer);
    } catch (const credentials::AuthenticationException& error) {
      answer.login_failure = error.what();
    } catch (const std::exception& error) {
      answer.is_understood = !answer.response.ok();
      if (answer.response.status == 0 && answer.response.failure.empty())
        answer.login_failure = error.what();
    }
    return answer;
  }

 private:
  [[nodiscard]] blobs::BlobContainerClient container_at(const std::string& url) const {
    if (identity_) return blobs::BlobContainerClient(url, identity_, options_);
    if (!login_.sas_token.empty())
      return blobs::BlobContainerClient(url + "?" + login_.sas_token, options_);
    return blobs::BlobContainerClient(url,
                                      std::make_shared<Azure::Storage::StorageSharedKeyCredential>(
                                          login_.account, login_.account_key),
                                      options_);
  }

  Login login_;
  blobs::BlobClientOptions options_;
  std::shared_ptr<const credentials::TokenCredential> identity_;
};

}  // namespace
}  // namespace reble::azure

void reble_open_azure(const reble::azure::Login& login, const reble::azure::Send& send,
                      reble::azure::Client& opened) {
  opened = std::bind_front(&reble::azure::Account::answer,
                           std::make_shared<reble::azure::Account>(login, send));
}
