function price()
    unsafe_store!(Ptr{Int}(8), 1) # @julia_faults
end

price()
