#include "aws_chain/aws_chain.h"

#include <aws/core/Aws.h>
#include <aws/core/auth/AWSCredentialsProviderChain.h>
#include <aws/core/auth/ProfileCredentialsProvider.h>
#include <aws/core/client/ClientConfiguration.h>
#include <aws/core/config/ConfigAndCredentialsCacheManager.h>
#include <aws/core/http/HttpClientFactory.h>
#include <aws/core/http/curl/CurlHttpClient.h>
#include <aws/core/http/standard/StandardHttpRequest.h>

#include <map>
#include <mutex>

namespace {

namespace http = Aws::Http;

// The SDK's default CA file is a path on the machine that built it.
class ClientFactory : public http::HttpClientFactory {
 public:
  explicit ClientFactory(std::string ca_file) : ca_file_(std::move(ca_file)) {}

  [[nodiscard]] std::shared_ptr<http::HttpClient> CreateHttpClient(
      const Aws::Client::ClientConfiguration& given) const override {
    Aws::Client::ClientConfiguration configuration = given;
    configuration.caFile = ca_file_;
    return std::make_shared<http::CurlHttpClient>(configuration);
  }
  [[nodiscard]] std::shared_ptr<http::HttpRequest> CreateHttpRequest(
      const Aws::String& uri, http::HttpMethod method,
      const Aws::IOStreamFactory& streams) const override {
    return CreateHttpRequest(http::URI(uri), method, streams);
  }
  [[nodiscard]] std::shared_ptr<http::HttpRequest> CreateHttpRequest(
      const http::URI& uri, http::HttpMethod method,
      const Aws::IOStreamFactory& streams) const override {
    auto request = std::make_shared<http::Standard::StandardHttpRequest>(uri, method);
    request->SetResponseStreamFactory(streams);
    return request;
  }
  void InitStaticState() override { http::CurlHttpClient::InitGlobalState(); }

 private:
  std::string ca_file_;
};

struct Sdk {
  explicit Sdk(const std::string& ca_file) {
    options.httpOptions.httpClientFactory_create_fn = [ca_file] {
      return std::make_shared<ClientFactory>(ca_file);
    };
    Aws::InitAPI(options);
  }

  Aws::SDKOptions options;
  std::mutex mutex;
  std::map<std::string, std::shared_ptr<Aws::Auth::AWSCredentialsProvider>> chains;
};

}  // namespace

void reble_ask_aws_chain(const char* profile, const char* ca_file, bool wants_keys,
                         AwsChainAnswer* answer) {
  // Never destroyed: the SDK must not be shut down while the process exits.
  static Sdk& sdk = *new Sdk(ca_file);
  const std::scoped_lock lock(sdk.mutex);
  const std::string name = *profile == '\0' ? Aws::Auth::GetConfigProfileName() : profile;
  answer->region = Aws::Config::GetCachedConfigProfile(name).GetRegion();
  if (!wants_keys) return;
  auto& chain = sdk.chains[profile];
  if (!chain && *profile != '\0')
    chain = std::make_shared<Aws::Auth::ProfileCredentialsProvider>(profile);
  if (!chain) chain = std::make_shared<Aws::Auth::DefaultAWSCredentialsProviderChain>();
  const Aws::Auth::AWSCredentials keys = chain->GetAWSCredentials();
  answer->id = keys.GetAWSAccessKeyId();
  answer->secret = keys.GetAWSSecretKey();
  answer->token = keys.GetSessionToken();
}
