with Ada.Command_Line;

procedure Shop is
   type Cell is access Integer;
   Price : Cell := null;
begin
   if Ada.Command_Line.Argument_Count > 0 then
      raise Program_Error with "no price";
   end if;
   Price.all := 1; -- @ada_faults
end Shop;
