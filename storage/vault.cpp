#include "storage/vault.hpp"

#include "storage/database.hpp"
#include "storage/witness.hpp"

namespace storage {

Vault::Vault(Settings given)
    : settings(std::move(given)),
      directory(settings.directory),
      ballast(directory.ballast(), settings.ballast) {}

Vault::~Vault() = default;

void Vault::open() {
  witness_ = std::make_unique<Witness>(directory.witness(), settings);
  database_ = std::make_unique<Database>(routing::Space::durable, directory.durable(), settings,
                                         witness_.get());
}

void Vault::close() {
  database_.reset();
  witness_.reset();
}

}  // namespace storage
