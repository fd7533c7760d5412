#pragma once

#include "migrations/standing.h"
#include "publish/journal.h"

namespace reble {

// Takes the migrations' lease when first used, and holds it to its end.
class BatchCommitter : public StoredMigrations {
 public:
  explicit BatchCommitter(std::function<Migrator()> make) : make_(std::move(make)) {}

  const Migrator& migrator();
  Records records();

  bool has_begun(const std::string& batch) override;
  std::string obstacle(const std::string& batch) override;
  void add_to(Transaction& transaction, const std::string& batch) override;

  // Once the batch's revisions are rolled back, drops the tables that they created, if still empty.
  void drop_created_tables(const std::string& batch);

 private:
  struct Held {
    explicit Held(Migrator given);

    Migrator migrator;
    History history;
    Lease lease;
  };

  std::function<Migrator()> make_;
  std::unique_ptr<Held> held_;
};

bool creates_tables(const std::string& batch);
bool migrates_table(const std::string& batch, const std::string& qualified_name);

}  // namespace reble
