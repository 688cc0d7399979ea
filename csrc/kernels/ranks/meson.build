foreach bits : ['32', '64']
  flags = [f'-DFG_ITEM=uint@bits@_t', f'-DFG_SIGNED_ITEM=int@bits@_t', '-ffp-contract=off']
  foreach unit : ['counts', 'keys', 'lookup', 'walks']
    kernel_units += [[unit + bits, files(unit + '.c'), flags]]
  endforeach
endforeach
