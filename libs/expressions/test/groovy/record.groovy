// Rewrites the results in the given tables with those of real Groovy. They come from 5.0.8, which Step runs:
//   TZ=Europe/Zurich groovy record.groovy *.txt
// A line is `source ⟹ result`, and ⏎ stands for a line break.
def describe(value) {
  if (value == null || value instanceof Boolean) return String.valueOf(value)
  if (value instanceof CharSequence || value instanceof Character || value instanceof Writable || value instanceof Enum) return "'$value'"
  if (value instanceof Number) return value.toString() + [Integer: '', Byte: '', Long: 'L', Double: 'D', Float: 'F', BigDecimal: 'M', BigInteger: 'G'][value.class.simpleName]
  if (value instanceof Map) return '{' + value.collect { describe(it.key) + ': ' + describe(it.value) }.join(', ') + '}'
  if (value instanceof Collection || value.class.array) return '[' + value.collect { describe(it) }.join(', ') + ']'
  return "<$value>"
}

def variables() {
  [env: 'PROD', n: '4', blank: ' ', count: 3, total: 7L, price: 2.5d, dry: false, none: null, tags: ['a', 'b'],
   row: [city: 'Bern', id: '17', 'unit price': '1.50'], items: [[id: 1L, name: 'pen'], [id: 2L, name: 'ink']]]
}

def loader = new GroovyClassLoader()
for (path in args) {
  def file = new File(path)
  def lines = file.readLines('UTF-8').collect { line ->
    if (!line || line.startsWith('#')) return line
    def source = line.split(' ⟹ ')[0]
    def result
    try {
      def script = loader.parseClass(source.replace('⏎', '\n'), 'Case.groovy').getDeclaredConstructor().newInstance()
      script.binding = new Binding(variables())
      result = describe(script.run())
    } catch (Throwable ignored) {
      result = 'error'
    }
    "$source ⟹ ${result.replace('\n', '⏎').replace('\r', '␍')}"
  }
  file.write(lines.join('\n') + '\n', 'UTF-8')
}
