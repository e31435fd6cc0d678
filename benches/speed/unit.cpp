// One compilation unit of a large program. The benchmark links hundreds of copies of its object file,
// in each of which the namespace has another name, so each has its own types, symbols and strings.
#include <algorithm>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <sstream>
#include <string>
#include <unordered_map>
#include <variant>
#include <vector>

namespace unit_0000 {

struct Order {
    std::string key;
    std::vector<double> prices;
    double weight() const { return prices.empty() ? 0 : prices.front(); }
};

struct Route {
    std::string key;
    std::map<int, std::string> stops;
    double weight() const { return static_cast<double>(stops.size()); }
};

struct Setting {
    std::string key;
    std::variant<long, std::string, std::vector<int>> value;
    double weight() const { return static_cast<double>(value.index()); }
};

template <class Record> class Table {
  public:
    using Listener = std::function<void(const Record &)>;
    virtual ~Table() = default;

    virtual void listen(Listener listener) { listeners.push_back(std::move(listener)); }

    virtual void insert(Record record) {
        auto shared = std::make_shared<Record>(std::move(record));
        by_key[shared->key] = shared;
        by_weight.emplace(shared->weight(), shared);
        recent.push_back(*shared);
        for (const auto &listener : listeners) listener(*shared);
    }

    virtual std::optional<Record> take(const std::string &key) {
        auto found = by_key.find(key);
        if (found == by_key.end()) return std::nullopt;
        Record record = *found->second;
        by_weight.erase(record.weight());
        by_key.erase(found);
        return record;
    }

    virtual std::string describe() const {
        std::vector<Record> all(recent.begin(), recent.end());
        std::stable_sort(all.begin(), all.end(), [](const Record &one, const Record &other) {
            return one.weight() < other.weight();
        });
        std::ostringstream text;
        for (const auto &record : all) text << record.key << '=' << record.weight() << '\n';
        return text.str();
    }

  private:
    std::unordered_map<std::string, std::shared_ptr<Record>> by_key;
    std::multimap<double, std::weak_ptr<Record>> by_weight;
    std::deque<Record> recent;
    std::vector<Listener> listeners;
};

Table<Order> orders;
Table<Route> routes;
Table<Setting> settings;

} // namespace unit_0000
