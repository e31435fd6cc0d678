// Ends in an exception that nothing catches.
@pragma('vm:never-inline')
int price(int count) {
  if (count > 2) throw StateError('sold out'); // @price
  return count * 3;
}

@pragma('vm:prefer-inline')
int total(int count) {
  return price(count) + 1; // @total
}

@pragma('vm:never-inline')
int order(int count) {
  return total(count) + 2; // @order
}

Future<int> later(int count) async {
  await null;
  return order(count) + 3; // @later
}

Future<void> main(List<String> words) async {
  print(await later(words.length + 3)); // @main
}
