procedure Orders is
   procedure Check is
   begin
      raise Program_Error; -- @check_raises
   end Check;

   procedure Price is
   begin
      Check; -- @price_calls_check
   end Price;

   procedure Ship is
   begin
      Price; -- @ship_calls_price
   end Ship;
begin
   Ship; -- @orders_calls_ship
end Orders;
