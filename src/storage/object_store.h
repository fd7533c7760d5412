#pragma once

#include "base/error.h"
#include "storage/grants.h"
#include "storage/storage.h"
#include "storage/store_kind.h"

namespace reble {

// Every kind of object store, with the grants, retries and errors that they share. Thread-safe.
class ObjectStore {
 public:
  explicit ObjectStore(Environment environment) : context_{.environment = std::move(environment)} {}

  // Under PyIceberg's names. Only before the first request.
  void configure(const Properties& properties);
  // Likewise. It signs where the properties ask for that.
  void sign_through(RemoteSigner signer) { context_.signer = std::move(signer); }
  // Properties that a catalog handed out for the files under a prefix. `renew` asks it again.
  void grant(const std::string& prefix, const Properties& vended,
             const std::function<Properties()>& renew);
  // The same, for only those files under the prefix that `note_table_file` gives to this table.
  void grant_to_table(const std::string& table, const std::string& prefix, const Properties& vended,
                      const std::function<Properties()>& renew);
  // See Storage.
  void note_table_file(const std::string& table, const std::string& file);

  // Signs it, renewing credentials and following the bucket to its region where needed.
  HttpResponse send(const ObjectRequest& request);
  // Why a request failed. Exit::Usage unless the fault is one file's.
  Error explain(const ObjectRequest& request, const HttpResponse& response);
  // Throws that unless it succeeded.
  HttpResponse require(const ObjectRequest& request);

  // Tags the file, deletes it, or both, as the properties ask. The answer is the last request's.
  HttpResponse remove(const ObjectPath& file);
  bool keeps_removed(const ObjectPath& file);

  // Fewer bytes where the file ends first.
  std::string read_range(const ObjectPath& file, int64_t offset, int64_t length);
  std::vector<ListedFile> list(const ObjectPath& folder);
  // See Storage.
  Properties java_access(const ObjectPath& path, bool with_credentials);

 private:
  // What one set of properties gives.
  struct Access {
    Properties properties;
    std::unique_ptr<StoreAccess> store;
  };

  Grants::Found grant_for(const ObjectRequest& request);
  Properties vended_for(const ObjectRequest& request);
  Access& access_for(const ObjectPath& path) {
    return access_with(*path.kind, vended_for({.path = path}));
  }
  Access& access_with(const StoreKind& kind, const Properties& vended);
  bool is_our_own_store(const StoreKind& kind, const Properties& vended);
  HttpResponse send_with(const std::shared_ptr<Grants::Grant>& grant, const ObjectRequest& request);

  StoreContext context_;
  Properties properties_;
  std::mutex mutex_;
  Grants grants_;
  std::map<std::pair<const StoreKind*, Properties>, Access> accesses_;
};

}  // namespace reble
