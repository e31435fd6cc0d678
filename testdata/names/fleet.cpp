// A C++20 program with many kinds of names: concepts, ranges, packs, lambdas and coroutines.
// With an argument it writes past a buffer, at the bottom of a stack full of templates.
#include <algorithm>
#include <array>
#include <chrono>
#include <compare>
#include <concepts>
#include <coroutine>
#include <deque>
#include <functional>
#include <future>
#include <map>
#include <memory>
#include <numeric>
#include <optional>
#include <regex>
#include <set>
#include <span>
#include <sstream>
#include <string>
#include <tuple>
#include <unordered_map>
#include <variant>
#include <vector>

namespace fleet {

struct Graph {
    struct Node {
        int id;
        std::string name;
        auto operator<=>(const Node &) const = default;
    };
    std::vector<Node> nodes;
};

struct Truck {
    int load;
    explicit operator bool() const { return load > 0; }
};

struct Ship {
    std::array<double, 3> hold;
};

template <class T>
concept Small = sizeof(T) <= 8;

template <class T>
concept Loaded = requires(const T &vehicle) {
    { vehicle.load } -> std::convertible_to<int>;
};

template <class... Cases> struct Either : Cases... {
    using Cases::operator()...;
};
template <class... Cases> Either(Cases...) -> Either<Cases...>;

template <class... Parts> std::string join(const Parts &...parts) {
    std::ostringstream text;
    (text << ... << parts);
    return text.str();
}

template <Small T> T twice(T value) { return value + value; }

template <class T>
    requires Loaded<T> && std::copyable<T>
int weigh(const T &vehicle) {
    return vehicle.load;
}

int degree(Graph &graph, const Graph::Node *node) {
    return static_cast<int>(std::ranges::count(graph.nodes, node->id, &Graph::Node::id));
}

template <class Key, class Cargo> class Depot {
  public:
    template <class... Arguments>
    explicit Depot(std::size_t bays, Arguments &&...arguments) : bays_(new int[bays]) {
        stock_.emplace(std::forward<Arguments>(arguments)...);
    }

    template <std::invocable<const Key &, Cargo &> Visit> void dispatch(int bay, Visit &&visit) {
        for (auto &[key, cargo] : stock_)
            std::invoke(visit, key, cargo);
        bays_[bay] = 1; // @dispatch
    }

  private:
    std::unique_ptr<int[]> bays_;
    std::map<Key, Cargo> stock_;
};

template <class T> struct Route {
    struct promise_type {
        T stop;
        Route get_return_object() { return {std::coroutine_handle<promise_type>::from_promise(*this)}; }
        std::suspend_always initial_suspend() noexcept { return {}; }
        std::suspend_always final_suspend() noexcept { return {}; }
        std::suspend_always yield_value(T next) {
            stop = next;
            return {};
        }
        void return_void() {}
        void unhandled_exception() {}
    };
    std::coroutine_handle<promise_type> handle;
};

Route<int> stops(int count) {
    for (int stop = 0; stop < count; ++stop)
        co_yield stop;
}

int survey(int count) {
    Graph graph{{{2, "dock"}, {1, "yard"}}};
    std::ranges::sort(graph.nodes);
    std::ranges::stable_sort(graph.nodes, std::greater{}, &Graph::Node::name);
    std::set<Graph::Node> unique(graph.nodes.begin(), graph.nodes.end());
    std::unordered_map<std::string, std::deque<std::optional<Truck>>> queues;
    queues["north"].emplace_back(Truck{3});
    auto shared = std::make_shared<std::tuple<int, std::string, Ship>>(1, "barge", Ship{});
    auto sum = []<class T, std::size_t N>(std::span<T, N> all) { return std::accumulate(all.begin(), all.end(), T{}); };
    auto later = std::async(std::launch::deferred, std::bind_front(twice<long>, 4L));
    auto route = stops(count);
    route.handle.resume();
    route.handle.destroy();
    auto waited = std::chrono::duration_cast<std::chrono::seconds>(std::chrono::minutes(1) + std::chrono::milliseconds(5));
    return degree(graph, &*unique.begin()) + weigh(*queues["north"].front()) + later.get() + waited.count() +
           sum(std::span(std::get<Ship>(*shared).hold)) + std::regex_match(join("bay ", count, '/', 2.5), std::regex("b.*"));
}

} // namespace fleet

int main(int count, char **) {
    using Vehicle = std::variant<fleet::Truck, fleet::Ship, std::string>;
    using Cargo = std::vector<std::pair<std::string, Vehicle>>;
    fleet::Depot<std::string, Cargo> depot(2, "east", Cargo{{"first", fleet::Truck{1}}});
    int total = fleet::survey(count);
    std::function<void(int)> run = [&](int bay) {
        depot.dispatch(bay, [&](const auto &, auto &cargo) { // @run
            fleet::Either weight{[](const fleet::Truck &truck) { return truck ? 1 : 0; }, [](const auto &) { return 0; }};
            total += std::visit(weight, cargo.front().second);
        });
    };
    run(count); // @main
    return total == 0;
}
