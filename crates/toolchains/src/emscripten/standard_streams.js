// An Emscripten library: descriptors 0 to 2 as its file system has them, for a program that only prints.
// It is written for emcc's preprocessor, so the linters skip it.

addToLibrary({
  // By descriptor: the host's function for single bytes, if it gave one.
  $byteSinks: [],
  // By descriptor: the bytes since the last newline, or null once it is closed. Input and output share a terminal.
  $pendingLines: [],
  $pendingLines__deps: ['$byteSinks', '$closeStream'],
  $pendingLines__postset: () => {
    const sinks = ['stdin', 'stdout', 'stderr'].map((it) => (expectToReceiveOnModule(it) ? `Module['${it}']` : 'null'));
    const open = `byteSinks = [${sinks}]; pendingLines = [[], [], []]; pendingLines[0] = pendingLines[1];`;
    addAtInit(`if (!Module['noFSInit']) { ${open} }`);
    addAtExit(`${hasExportedSymbol('fflush') ? '_fflush(0);' : ''} [0, 1, 2].forEach(closeStream);`);
  },

  $endLine__deps: ['$UTF8ArrayToString'],
  $endLine: (fd) => {
    (fd === 2 ? err : out)(UTF8ArrayToString(pendingLines[fd]));
    pendingLines[fd].length = 0;
  },

  $closeStream__deps: ['$endLine'],
  $closeStream: (fd) => {
    if (!byteSinks[fd] && pendingLines[fd]?.length) endLine(fd);
    pendingLines[fd] = null;
  },

  fd_write__deps: ['$pendingLines', '$endLine'],
  fd_write__postset: '',
  fd_write: (fd, iov, count, result) => {
    var line = pendingLines[fd], sink = byteSinks[fd], total = 0;
    if (!line || (!fd && count)) return {{{ cDefs.EBADF }}};
    try {
      for (; count--; iov += {{{ C_STRUCTS.iovec.__size__ }}}) {
        var start = {{{ makeGetValue('iov', C_STRUCTS.iovec.iov_base, '*') }}};
        var length = {{{ makeGetValue('iov', C_STRUCTS.iovec.iov_len, '*') }}};
        for (total += length; length--; start++) {
          var byte = HEAP8[start];
          if (sink) sink(byte);
          else if (byte === 10) endLine(fd);
          else if (byte) line.push(byte);
        }
      }
    } catch (error) {
      return {{{ cDefs.EIO }}};
    }
    {{{ makeSetValue('result', 0, 'total', SIZE_TYPE) }}};
    return 0;
  },

  fd_close__deps: ['$pendingLines', '$closeStream'],
  fd_close: (fd) => {
    if (!pendingLines[fd]) return {{{ cDefs.EBADF }}};
    closeStream(fd);
    return 0;
  },

  fd_seek__deps: ['$pendingLines'],
  fd_seek: (fd, offset, whence, result) => {
    if (isNaN(offset)) return {{{ cDefs.EOVERFLOW }}};
    return pendingLines[fd] ? {{{ cDefs.ESPIPE }}} : {{{ cDefs.EBADF }}};
  },
});
