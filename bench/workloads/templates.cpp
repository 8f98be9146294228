// Template-heavy C++ with long names and many distinct functions. usage: templates CPU_SECONDS
#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <numeric>
#include <random>
#include <regex>
#include <set>
#include <string>
#include <thread>
#include <tuple>
#include <unordered_map>
#include <vector>

namespace warehouse
{
using Random = std::mt19937;

template <int Kind, typename Key> struct Item {
    Key key;
    unsigned weight;

    bool operator<(const Item &other) const
    {
        return std::tie(key, weight) < std::tie(other.key, other.weight);
    }
};

template <typename Key> Key make_key(Random &random)
{
    if constexpr (std::is_same_v<Key, std::string>)
        return "item-" + std::to_string(random() % 4096);
    else if constexpr (std::is_arithmetic_v<Key>)
        return static_cast<Key>(random() % 4096);
    else
        return {make_key<typename Key::first_type>(random),
                make_key<typename Key::second_type>(random)};
}

template <typename Items> [[gnu::noinline]] Items generate(Random &random)
{
    using Value = typename Items::value_type;
    Items items;
    std::generate_n(std::back_inserter(items), 600, [&] {
        return Value{make_key<decltype(Value::key)>(random), static_cast<unsigned>(random() % 97)};
    });
    return items;
}

struct Sort {
    template <typename Items> [[gnu::noinline]] static size_t run(Items items)
    {
        Items copy = items;
        std::sort(items.begin(), items.end());
        std::stable_sort(copy.begin(), copy.end(),
                         [](const auto &a, const auto &b) { return a.weight < b.weight; });
        return items.front().weight + copy.back().weight;
    }
};

struct Group {
    template <typename Items> [[gnu::noinline]] static size_t run(Items items)
    {
        using Value = typename Items::value_type;
        std::map<decltype(Value::key), std::vector<Value>> by_key;
        std::unordered_map<unsigned, std::set<Value>> by_weight;
        for (const Value &item : items) {
            by_key[item.key].push_back(item);
            by_weight[item.weight].insert(item);
        }
        return by_key.size() + by_weight.size();
    }
};

struct Rank {
    template <typename Items> [[gnu::noinline]] static size_t run(Items items)
    {
        std::make_heap(items.begin(), items.end());
        std::sort_heap(items.begin(), items.end());
        return std::accumulate(items.begin(), items.end(), size_t{0},
                               [](size_t sum, const auto &item) { return sum * 3 + item.weight; });
    }
};

size_t match(Random &random)
{
    static const std::regex pattern("([a-z]+)-([0-9]*[13579])");
    size_t count = 0;
    for (int i = 0; i < 600; i++)
        count += std::regex_match(make_key<std::string>(random), pattern);
    return count;
}

using Job = std::function<size_t(Random &)>;

template <typename Items, typename Stage> struct Batch {
    size_t total = 0;

    [[gnu::noinline]] void process(Random &random)
    {
        total += Stage::run(generate<Items>(random));
    }
};

template <typename Work> struct Counted : Work {
    size_t runs = 0;

    [[gnu::noinline]] void process(Random &random)
    {
        Work::process(random);
        runs++;
    }
};

template <typename Work> struct Repeated : Work {
    [[gnu::noinline]] void process(Random &random)
    {
        while (Work::runs < 2)
            Work::process(random);
    }
};

template <typename Work> [[gnu::noinline]] size_t run_batch(Random &random)
{
    Repeated<Counted<Work>> batch;
    batch.process(random);
    return batch.total;
}

template <typename Items, typename... Stages> void add_stages(std::vector<Job> &jobs)
{
    (jobs.push_back(run_batch<Batch<Items, Stages>>), ...);
}

template <int... Kinds> std::vector<Job> all_jobs()
{
    std::vector<Job> jobs{match};
    (add_stages<std::vector<Item<Kinds, std::string>>, Sort, Group, Rank>(jobs), ...);
    (add_stages<std::deque<Item<Kinds, std::pair<int, std::string>>>, Sort, Group, Rank>(jobs),
     ...);
    (add_stages<std::vector<Item<Kinds, std::pair<long, double>>>, Sort, Group, Rank>(jobs), ...);
    return jobs;
}

size_t work(unsigned seed, double seconds)
{
    Random random(seed);
    std::vector<Job> jobs = all_jobs<0, 1, 2>();
    size_t total = 0;
    while (static_cast<double>(std::clock()) < seconds * CLOCKS_PER_SEC)
        total += jobs[random() % jobs.size()](random);
    return total;
}
} // namespace warehouse

int main(int count, char **arguments)
{
    double seconds = count > 1 ? std::atof(arguments[1]) : 1;
    size_t theirs = 0;
    std::thread other([&] { theirs = warehouse::work(1, seconds); });
    size_t ours = warehouse::work(2, seconds);
    other.join();
    std::printf("%zu\n", ours + theirs);
}
