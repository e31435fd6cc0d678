namespace shop {
int first_price();
int total(int count);
int last_shelf(int count);
int refund(int amount);
int withdraw(int amount);
} // namespace shop
