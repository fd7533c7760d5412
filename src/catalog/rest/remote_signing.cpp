#include "catalog/rest/remote_signing.h"

#include <format>

#include "net/url.h"

namespace reble {

void sign_remotely(RestClient& client, const Properties& store, const std::string& region,
                   HttpRequest& request) {
  const std::string endpoint =
      first_property(store, {"signer.endpoint", "s3.signer.endpoint"}, "v1/aws/s3/sign");
  const std::string signer =
      first_property(store, {"signer.uri", "s3.signer.uri"}, client.properties().at("uri"));
  request.headers["x-amz-content-sha256"] = "UNSIGNED-PAYLOAD";
  Json headers = Json::object();
  for (const auto& [name, value] : request.headers) headers[name] = Json::array({value});
  const std::string what = std::format("sign {} {}", request.method, shown_url(request.url));
  const HttpResponse response = client.send_to(
      endpoint.starts_with("http") ? endpoint
                                   : std::format("{}/{}", trim(signer, "/"), trim(endpoint, "/")),
      {.method = "POST",
       .body = {{"region", region},
                {"uri", request.url},
                {"method", request.method},
                {"headers", headers}},
       .repeatable = true,
       .token = property(store, "signer.token")});
  const Json answer = response.json();
  if (!response.ok() || !member(answer, "headers").is_object()) {
    const Error error = client.explain(what, response);
    throw Error(Exit::Usage, error.what(),
                error.hint().empty() ? "check s3.signer.uri and s3.signer.endpoint" : error.hint());
  }
  client.reading(what, [&] {
    request.url = answer.value("uri", request.url);
    for (const auto& [name, values] : answer.at("headers").items())
      request.headers[lower(name)] = join(values.get<Strings>(), ",");
  });
}

}  // namespace reble
