program shop;
{$ifdef WITH_EXCEPTIONS} uses SysUtils; {$endif}

procedure Price;
var cell: ^Integer;
begin
  cell := nil;
  cell^ := 1; // @pascal_faults
end;

begin
  Price;
end.
