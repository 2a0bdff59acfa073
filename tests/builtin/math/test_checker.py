"""Each row is a key and answers to it, with ` ¦ ` between them. All are model-labelled."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ladder.builtin.math.domain import Math

RIGHT = r"""
18 ¦ 18.0 ¦ 018 ¦ +18 ¦ $18 ¦ \$18.00 ¦ $18$ ¦ \(18\) ¦ **18** ¦ *18* ¦ `18` ¦ 18. ¦ \boxed{18} ¦ \text{18}
18 ¦ 18 dollars ¦ 18 \text{ eggs} ¦ 18cm ¦ 18 m ¦ 18 km/h
18 ¦ 18\,\mathrm{m/s^2} ¦ 18% ¦ 18° ¦ 18 °C ¦ 18th ¦ €18
18 ¦ The answer is 18. ¦ Answer: **18** ¦ **Answer:** 18 ¦ Janet makes $18 a day at the farmers' market.
18 ¦ x = 18 ¦ \text{Area} = 18 ¦ The value of x is 18. ¦ 9 \times 2 = 18 ¦ x = 2 \cdot 9 = 18 ¦ f(3) = 18
18 ¦ eighteen ¦ 18 (in dollars) ¦ $18/day ¦ 18 more apples than Bob ¦ 18 students did not pass ¦ about 18
18 ¦ \frac{36}{2} ¦ 1.8e1 ¦ 1.8 \times 10^1 ¦ m + n = 18 ¦ 9 eggs * $2 = $18 ¦ #### 18 ¦ 18 T-shirts
18 ¦ She sells 9 eggs at $2 each. The answer is 18. ¦ With 9 eggs she makes 9 * 2 = \boxed{18}. ¦ Total: 18
18 ¦ She is 18 years old. ¦ an 18-year-old ¦ 18 times
18 ¦ \angle ABC = 18^\circ ¦ \approx 18 ¦ I have 18 ¦ AB = 18
18 ¦ 18 months ¦ The difference between them is 18. ¦ He got 18 wrong ¦ Number of times: 18 ¦ P(X = 2) = 18
18 ¦ 18 sq. ft. ¦ 9 x 2 = 18 ¦ Each one costs 18 ¦ 18 \mu\text{m} ¦ 1.8 x 10^1
2e-1 ¦ 2e - 1 ¦ 0.2
(1, 3] ¦ x > 1 and x \le 3
27.0 ¦ 27 ¦ 27.00 ¦ twenty-seven
031 ¦ 31 ¦ 031
011 ¦ 11
0 ¦ -0 ¦ 0.0 ¦ zero
1,000 ¦ 1000 ¦ 1{,}000 ¦ 1,\!000 ¦ 1\,000 ¦ 1 000 ¦ $1,000.00 ¦ 10^3 ¦ 1e3 ¦ one thousand
2500000 ¦ 2,500,000 ¦ 2.5 million ¦ $2.5 million ¦ 2.5 \times 10^{6} ¦ 2.5×10⁶
-5 ¦ −5 ¦ - 5 ¦ -\$5 ¦ $-5 ¦ negative 5 ¦ The answer is -5 ¦ It falls to -5 degrees ¦ (-5)
4.5e33 ¦ 4.5 \times 10^{33} ¦ 45 \cdot 10^{32} ¦ 4.5E+33 ¦ 4.5 \times 10^{33} \text{ erg/s} ¦ 4.5*10**33
10^{-7} ¦ 0.0000001 ¦ 1e-7 ¦ 10^-7 ¦ \frac{1}{10^7}
50\% ¦ 50 ¦ 50% ¦ 50 percent ¦ 0.5 ¦ \frac12
\frac{1}{2} ¦ 1/2 ¦ .5 ¦ 50\% ¦ \dfrac12 ¦ \tfrac 1 2 ¦ ½ ¦ \frac{2}{4} ¦ {1 \over 2} ¦ 1/2 or 0.5 ¦ 1:2
\frac{1}{2} ¦ \frac{1}{2} = 0.5 ¦ 1/2 (or 50%) ¦ P(\text{red}) = \frac12 ¦ \sin 30^\circ ¦ 2^{-1}
\frac{1}{3} ¦ 0.\overline{3} ¦ \frac13 \approx 0.33 ¦ \frac{1}{3} (\approx 0.333) ¦ 33\frac13\%
-\frac{3}{4} ¦ \frac{-3}{4} ¦ \frac{3}{-4} ¦ -0.75 ¦ -3/4
1\frac{4}{5} ¦ 9/5 ¦ 1.8 ¦ 1 4/5 ¦ 1⅘ ¦ 1\,\dfrac45
-2\frac12 ¦ -2.5
0.3333333333333333 ¦ 1/3
1.41 ¦ \sqrt2 \approx 1.41
1023 ¦ 2^{10} - 1
2^{2024} - 1 ¦ -1 + 4^{1012}
2^{2^{100}} ¦ 2^{2^{ 100 }} ¦ \left(2\right)^{2^{100}}
\binom{10}{3} ¦ 120 ¦ {10 \choose 3} ¦ \frac{10!}{3!7!}
2\sqrt{2} ¦ \sqrt8 ¦ 2√2 ¦ 2*sqrt(2) ¦ 2^{3/2} ¦ 2\sqrt 2 \approx 2.83
2\sqrt{2} ¦ 2\sqrt{2} \text{ cm} ¦ \sqrt{2} \cdot 2
\frac{\sqrt{3}}{3} ¦ \frac{1}{\sqrt3} ¦ \frac13\sqrt{3} ¦ \sqrt{3}/3 ¦ \tan\frac{\pi}{6}
-2 ¦ \sqrt[3]{-8}
\frac{3\pi}{2} ¦ 3π/2 ¦ 1.5\pi ¦ 3pi/2 ¦ \frac32 \pi \text{ radians} ¦ 270^\circ
90^\circ ¦ 90 ¦ 90° ¦ 90 degrees ¦ 90^{\circ} ¦ \boxed{90}^\circ ¦ \frac{\pi}{2}
\frac{270}7\text{ degrees} ¦ \frac{270}{7} ¦ \frac{270^\circ}{7} ¦ \left(\frac{270}{7}\right)^\circ
15\mbox{ cm}^2 ¦ 15 ¦ 15 square centimeters ¦ 15 cm² ¦ 15 \text{ square units}
60 \text{ mph} ¦ 60 miles per hour
\$18.90 ¦ 18.9 ¦ 18.90 dollars
6 - 5i ¦ -5i + 6 ¦ 6-5\mathrm{i} ¦ z = 6 - 5 i
e^{i\pi/3} ¦ \frac12 + \frac{\sqrt3}{2}i
\log_2 3 ¦ \frac{\ln 3}{\ln 2} ¦ \log_{2}(3)
\frac{\ln 256}{\ln 2} ¦ \log_2 256 ¦ 8
52_8 ¦ 52_{8} ¦ 52 ¦ 52₈
1A_{16} ¦ 1A_16
x=5 ¦ 5 ¦ x = 5.0 ¦ 5 = x ¦ x \in \{5\}
x^2 + 2x + 1 ¦ (x+1)^2 ¦ 1 + 2x + x² ¦ x**2 + 2*x + 1 ¦ f(x) = x^2+2x+1 ¦ The polynomial is $x^2+2x+1$.
(a+5)(b+2) ¦ (b+2)(a+5) ¦ ab + 2a + 5b + 10
\frac{mg}{k} ¦ mg/k ¦ \frac{g m}{k}
\sqrt{\frac{GM}{r_0}} ¦ \frac{\sqrt{MG}}{\sqrt{r_{0}}}
\cot x ¦ \frac{\cos x}{\sin x} ¦ cot(x) ¦ 1/\tan x
\sin^2\theta ¦ 1 - \cos^2(\theta) ¦ (\sin θ)^2
\arcsin(10/13) ¦ \sin^{-1}\frac{10}{13}
\left\lfloor \frac{n^2}{4} \right\rfloor ¦ \lfloor n^2/4 \rfloor
|x - 1| ¦ \left| 1 - x \right|
y = 2x + 3 ¦ y = 3 + 2x ¦ 2x + 3 ¦ 2x - y + 3 = 0 ¦ 2x + 3 = y ¦ f(x) = 2x + 3
x < a + 1 ¦ a > x - 1
5x - 7y + 11z + 4 = 0 ¦ 5x - 7y + 11z = -4 ¦ -5x + 7y - 11z - 4 = 0
\frac{x^2}{4} + y^2 = 1 ¦ x^2 + 4y^2 = 4
a + b > 2c ¦ 2c < b + a
b < a < c ¦ c > a > b
\left( 3, \frac{\pi}{2} \right) ¦ (3, π/2) ¦ (r, \theta) = (3, \frac\pi2) ¦ 3, \pi/2 ¦ r = 3, \theta = \pi/2
(1, 2) ¦ y = 2, x = 1 ¦ x = 1 and y = 2 ¦ \langle 1, 2 \rangle ¦ The point is (1,2).
x = 1, y = 2 ¦ (1, 2) ¦ y = 2, x = 1 ¦ 1, 2
(1,2), (3,4) ¦ (3,4) and (1,2) ¦ \{(1,2),(3,4)\} ¦ (x,y) = (3,4), (1,2)
(3,4] ¦ \left(3, 4\right] ¦ 3 < x \le 4 ¦ x \in (3,4] ¦ 4 ≥ x > 3 ¦ \{x \mid 3 < x \leq 4\}
x \in [-2,7] ¦ [-2, 7] ¦ -2 <= x <= 7
x \ge 2 ¦ [2, \infty) ¦ [2, +∞) ¦ 2 \le x ¦ [2, inf)
(-\infty, 2) \cup (3, \infty) ¦ (3,∞) ∪ (-∞,2) ¦ x < 2 \text{ or } x > 3 ¦ (-oo, 2) U (3, oo)
(2,12) \cup (12,102) ¦ (12, 102) \cup (2, 12)
(-\infty, 2) \cup (2, \infty) ¦ x \neq 2 ¦ \mathbb{R} \setminus \{2\}
\{0\} \cup [1, 2] ¦ [1,2] \cup \{0\} ¦ x = 0 or 1 \le x \le 2
(-\infty, \infty) ¦ \mathbb{R} ¦ all real numbers ¦ x \in ℝ
\infty ¦ +\infty ¦ infinity
1,-2 ¦ -2, 1 ¦ 1 and -2 ¦ x = 1 or x = -2 ¦ \{-2, 1\} ¦ x_1 = -2, x_2 = 1 ¦ x = -2, 1 ¦ \boxed{1}, \boxed{-2}
3, 5, 7 ¦ 7,5,3 ¦ 3, 5, and 7 ¦ $3$, $5$, $7$ ¦ {3, 5, 7} ¦ 3; 5; 7
1 \pm \sqrt{19} ¦ 1 + \sqrt{19}, 1 - \sqrt{19} ¦ x = 1 ± √19 ¦ \frac{2 \pm \sqrt{76}}{2}
\{1\pm\sqrt{5},-2\} ¦ -2, 1-\sqrt5, 1+\sqrt5
\emptyset ¦ \varnothing ¦ \{\} ¦ no solution
\begin{pmatrix} -1/3 \\ 2/3 \end{pmatrix} ¦ \begin{bmatrix} -\frac13 \\ \frac23 \\ \end{bmatrix} ¦ (-1/3, 2/3)
\begin{pmatrix} -1/3 \\ 2/3 \end{pmatrix} ¦ \frac13 \begin{pmatrix} -1 \\ 2 \end{pmatrix}
\begin{pmatrix} 1 & 2 \\ 3 & 4 \end{pmatrix} ¦ [[1,2],[3,4]]
\begin{pmatrix} 1 & 2 \\ 3 & 4 \end{pmatrix} ¦ \left[\begin{array}{cc}1&2\\3&4\end{array}\right]
3:4 ¦ 3 : 4 ¦ \frac34
4:30 \text{ p.m.} ¦ 4:30 PM ¦ 4:30
\text{(C)} ¦ C ¦ (C) ¦ c ¦ \textbf{(C)} ¦ **C** ¦ C) 12 ¦ Option C ¦ The answer is (C). ¦ \text{(C) Plane}
\textbf{(C)}\ 12 ¦ C ¦ 12 ¦ (C) 12
\text{Evelyn} ¦ evelyn ¦ \textbf{Evelyn} ¦ Evelyn. ¦ The fastest student is Evelyn.
\text{ellipse} ¦ an ellipse ¦ The answer is: Ellipse
yes ¦ Yes ¦ \text{Yes} ¦ Yes, it is.
No ¦ no ¦ No, it is not. ¦ No, there isn't one.
Tom, Bob ¦ Tom and Bob ¦ \text{Tom}, \text{Bob}
ma ¦ m \cdot a
5 \text{ rpm} ¦ 5
5 ¦ 5\,\mathrm{M_\odot} ¦ 5\,\mu m^2
\text{Net profit} = 5 ¦ 5 ¦ Profit: 5 ¦ Answer = 5
abc ¦ cba ¦ a \cdot b \cdot c
n \text{ odd} ¦ n odd
10\% \text{ increase} ¦ 10% increase ¦ 10.0 percent Increase
5 \text{ km east} ¦ 5 km to the east ¦ 5 east
18 \text{ eggs} ¦ 18 ¦ 18 eggs in total ¦ 18 large eggs
12 \text{ square units} ¦ 12
7 \text{ years old} ¦ 7 ¦ 7 years
3 \text{ cups of flour} ¦ 3
5 \text{ kpc} ¦ 5
9.6 ¦ 9.6\,\AA ¦ 9.6 \text{ \AA} ¦ 9.6\,\mathring{A} ¦ 9.6 Å
5 ¦ 5\,\mu m ¦ 5\,\mathrm{\mu m} ¦ 5 μF ¦ 5\ \Omega ¦ 5\,\text{k}\Omega ¦ 5 kΩ ¦ 5\,M_\odot ¦ 5 L_{\odot}
5\,\mu m ¦ 5 ¦ 5 \text{ micrometers}
2 \mu m g ¦ 2 g m \mu
f(x) = 2x ¦ f(n) = 2n
\frac12, 0.5 ¦ 1/2
\text{all odd } n ¦ all odd $n$
\sum_{k=1}^{n} k^k ¦ \displaystyle\sum_{k=1}^n k^{k}
"""

WRONG = r"""
18 ¦ 17 ¦ -18 ¦ 180 ¦ 1.8 ¦ 18.0000001 ¦ 1 8 ¦ 18! ¦ 18x ¦ 18i ¦ 18\pi
18 ¦ 18k ¦ 18^2 ¦ 18 + C ¦ \sqrt{18} ¦ 18_9
18 ¦ 18 or 19 ¦ 17, 18 ¦ 17 18 ¦ \{17, 18\} ¦ 18 \pm 1 ¦ \pm 18 ¦ 18 (or 20) ¦ 18-20 ¦ between 18 and 20
18 ¦ not 18 ¦ It isn't 18 ¦ 18 is wrong ¦ maybe 18 ¦ at least 18
18 ¦ more than 18 ¦ 18 or more ¦ x > 18 ¦ x \ne 18
18 ¦ 18 million ¦ 18 dozen ¦ 18 and a half ¦ 18 squared ¦ half of 18
18 ¦ negative 18 ¦ 18 tenths ¦ 18 or nineteen
18 ¦ 17 = 18 ¦ 18 = 19 ¦ 18 \approx 19 ¦ 17 \approx 18 ¦ 2x = 18 ¦ x^2 = 18
18 ¦ xy + 18 ¦ abc + 18 ¦ the square root of 18
18 ¦ 9 \times 2 ¦ 20 - 2 ¦ 18 + 0 ¦ \frac{18}{0} ¦ (18, 18) ¦ eighty
18 ¦ dollars ¦ \boxed{} ¦ 18 hours 30 minutes
18 ¦ The answer is 17, or the answer is 18 ¦ 17 or \boxed{18} ¦ \boxed{17}, \boxed{18} ¦ It is 1 + \boxed{18}
18 ¦ The answer is 18 or 19 ¦ It is not \boxed{18}
18 ¦ She makes 18, and he makes 20 ¦ 18, I think, but could be 20
18 ¦ 18 and one ¦ twenty, 18 ¦ factorial(18) ¦ Sin(18) ¦ 1800\%
1 ¦ one half ¦ no one ¦ \sin^2 x + \cos^2 x
x ¦ \sqrt{x^2}
(1, 3) ¦ x > 1 or x < 3 ¦ (1, \infty) \cup (-\infty, 3)
A ¦ A cat
-2 ¦ abc - 2 ¦ xy-2 ¦ 2
0 ¦ 10^{-7} ¦ 1e-300 ¦ e^{-1000} ¦ 0.0000000001 ¦ \emptyset ¦ x ¦ 0/0 ¦ 10^{-100000}
10^{-7} ¦ 0 ¦ 10^{-8} ¦ 1.0000001e-7
\frac{1}{3} ¦ 0.33 ¦ 0.333333 ¦ 0.3333333333333333 ¦ 33\% ¦ 3 ¦ 1, 3
0.33 ¦ 1/3
0.5 ¦ 0.5\% ¦ 50 ¦ 5
\pi ¦ 3.14
\pi ¦ 3.14159265358979323846264338327950288419716939937510582097494459230781640628620899862803482534 ¦ 22/7
\sqrt{2} ¦ 1.4142135623730951 ¦ \sqrt2 + 10^{-500} ¦ -\sqrt2 ¦ \sqrt2 \approx 1.5 ¦ \sqrt[3]{2}
12345678901234567890123 ¦ 12345678901234567890124 ¦ 1.2345678901234568e22
2^{2024} ¦ 2^{2024} + 1 ¦ 2^{2023}
100! ¦ 100! - 1
2^{2^{100}} ¦ 2^{2^{100}} + 1 ¦ 2^{2^{101}}
1\frac{1}{2} ¦ \frac12 ¦ 11/2
1,000 ¦ 1 ¦ 1.000 ¦ 1, 0 ¦ 0
0101 ¦ 101
52_8 ¦ 42 ¦ 52_9 ¦ 53_8
5 \text{ cm} ¦ 5 m ¦ 5 \text{ inches} ¦ 5 cm^2
5.4 \text{ cents} ¦ \$5.4
90^\circ ¦ 90 radians ¦ 90\pi ¦ \pi
6 - 5i ¦ 6 + 5i ¦ 6 ¦ 6 - 5
x = 5 ¦ x + y = 5 ¦ y = 5 ¦ 2x = 10 ¦ x - 5 = 0 ¦ x < 5 ¦ x ¦ x = 5, x = 6 ¦ x = \pm 5
x^2 + 1 ¦ y^2 + 1 ¦ X^2 + 1 ¦ x^2 + 1 + x/10^{30} ¦ x^2 + 1 = 0 ¦ x^2 ¦ x^3 + 1
|x| ¦ x
\lfloor n/2 \rfloor ¦ n/2 ¦ \lceil n/2 \rceil
\max(a, b) ¦ a ¦ b
2mg ¦ 2
a_1 + a_2 ¦ 2a_1
y = 2x + 3 ¦ x = 2y + 3 ¦ y = 2x - 3 ¦ y > 2x + 3 ¦ y = y ¦ 0 = 0 ¦ z = 2x + 3
5x - 7y + 4 = 0 ¦ 0 ¦ 5x - 7y + 4 ¦ 5x - 7y = 4 ¦ x(5x - 7y + 4) = 0 ¦ x + y = 0
x + y = 5 ¦ 5 ¦ x = 5
xy = 1 ¦ 1
b + c ¦ (a)(b + c)
a + b > 2c ¦ a + b < 2c ¦ a + b \ge 2c
(1,2) ¦ (2,1) ¦ [1,2] ¦ (1,2] ¦ \{1,2\} ¦ (1,2,3) ¦ 2, 1 ¦ x = 2, y = 1
(1,2) ¦ y = 1, x = 2 ¦ x = 1 or x = 2 ¦ 1 ¦ 1 or 2
(1,2,3) ¦ 1, 2, or 3
x = 1, y = 2 ¦ (2, 1) ¦ x = 2, y = 1 ¦ 2, 1
[1, 2] ¦ 1, 2 ¦ 1 < x < 2 ¦ [2, 1]
(2, \infty) ¦ [2, \infty) ¦ x \ge 2 ¦ x < 2 ¦ (2, -\infty) ¦ 2
(0,9) \cup (9,36) ¦ (0,36) ¦ (0,9) ¦ (0,9] \cup (9,36) ¦ (0,9) \cap (9,36)
x > 2 ¦ y > 2 ¦ 2 ¦ x = 2
\infty ¦ -\infty ¦ 1/0
1,-2 ¦ 1 ¦ 1, -2, 3 ¦ 1, 1 ¦ -1, 2 ¦ (1, -2) ¦ [-2, 1]
1 \pm \sqrt{19} ¦ 1 + \sqrt{19} ¦ -1 \pm \sqrt{19}
\begin{pmatrix} 1 & 2 \\ 3 & 4 \end{pmatrix} ¦ \begin{pmatrix} 1 & 3 \\ 2 & 4 \end{pmatrix} ¦ (1,2,3,4)
\begin{pmatrix} 1 & 2 \\ 3 & 4 \end{pmatrix} ¦ \begin{vmatrix} 1 & 2 \\ 3 & 4 \end{vmatrix}
2:30 ¦ 1:15 ¦ 30:2
4:30 \text{ p.m.} ¦ 4:30 am
\text{(C)} ¦ B ¦ (B) ¦ C or D ¦ (C) or (D) ¦ (C), (D) ¦ A, B, C ¦ not C ¦ CD ¦ C) maybe
\textbf{(C)}\ 12 ¦ (C) 13 ¦ (B) 12
\text{even} ¦ odd ¦ not even ¦ even or odd ¦ neve ¦ It is odd or it is even ¦ uneven
\text{Evelyn} ¦ Carla ¦ Evelyn and Carla ¦ Evelyn, Carla
BAC ¦ ABC ¦ B \cdot A \cdot C
\text{all multiples of } 3 ¦ 3
n \text{ is even} ¦ n ¦ n \text{ is odd}
Yes ¦ Yes, No ¦ No, Yes ¦ Yes No ¦ Yes, it is not. ¦ Yes, it is or it is no
No ¦ Yes, No ¦ No, it is. ¦ No, it is not, but yes
no ¦ on
odd ¦ odd, even ¦ dod
Tom ¦ Tom, Bob, Ann
Ann ¦ Tom, Bob, Ann
Tom, Bob ¦ Tom, Bob, Ann
n \text{ odd} ¦ n ¦ n \text{ even} ¦ n \text{ not odd}
10\% \text{ increase} ¦ 10\% \text{ decrease} ¦ 10\%
\$5 \text{ loss} ¦ \$5 \text{ profit} ¦ 5
\text{Profit} = 5 ¦ Loss = 5 ¦ Loss: 5
5 \text{ less} ¦ 5 ¦ 5 more
5 \text{ m/s east} ¦ 5 m/s west ¦ 5 m/s
5 west ¦ 5 east ¦ 5 ¦ 5 north west
3 \text{ east}, 4 \text{ north} ¦ 4 east, 3 north
5 \text{ wins} ¦ 5 losses
1 \text{ and all primes} ¦ 1
1 \text{ and primes} ¦ 1
18 ¦ 18 less ¦ 18/abc ¦ 18 cents
5 ¦ 5.9\approx5 ¦ \frac{11}{2}\approx 5 ¦ 5.2 \approx 5 ¦ 5\mu
5.5 ¦ \frac{11}{2}\approx 5
2 ¦ \sqrt3\approx2
3 ¦ \pi\approx3
1.73 ¦ 1.739 \approx 1.73
A ¦ (A) BCD ¦ A) b) c) d) ¦ (A) (b) ¦ (A) bcd
5\,\Omega ¦ 5\,\text{k}\Omega
2\mu m ¦ 2
f(x) = 2x ¦ f(n) = 2x ¦ g(n) = 2n
2, 2 ¦ 2
"""

# A problem, its key, the right answers and the wrong ones.
IN_CONTEXT = [
    ("Compute $2^{10}$.", "1024", "1024 ¦ 2^{10} = 1024", "2^{10} ¦ 2^5 \\cdot 2^5 ¦ 4^5"),
    ("What is 10^3?", "1000", "1,000", "10^3"),
    (r"Compute $\dbinom{8}{4}$.", "70", "70.0", r"\binom84 ¦ \frac{8!}{4!4!}"),
    ("What is 5 factorial?", "120", "5! = 120", "5!"),
    ("Share 36 apples among 2 children.", "18", "18 each", "36/2"),
    (r"Evaluate $\sin 30^\circ$.", r"\frac12", "0.5", r"\sin 30^\circ ¦ \cos 60^\circ"),
    (r"Simplify $\sqrt{72}$.", r"6\sqrt2", r"\sqrt{2} \cdot 6", r"\sqrt{72} ¦ 3\sqrt8"),
    (r"Rationalize $\frac{1}{\sqrt3}$.", r"\frac{\sqrt3}{3}", r"\frac13\sqrt3", r"1/\sqrt{3} ¦ 3^{-1/2}"),
    (r"Simplify $\frac{12}{16}$.", r"\frac34", "3/4", "12/16 ¦ 6/8"),
    (r"Express $\frac38$ as a decimal.", "0.375", ".375", "3/8"),
    ("Write 25% as a fraction.", r"\frac14", "1/4", "25%"),
    ("Expand $(x+1)(x+2)$.", "x^2+3x+2", "2 + 3x + x^2", "(x+2)(x+1) ¦ x(x+2) + x + 2"),
    ("Factor $x^4 - 1$.", "(x-1)(x+1)(x^2+1)", "(x^2+1)(1+x)(x-1)", r"x^4-1 ¦ (x^2-1)(x^2+1)"),
    ("Simplify $(1+i)(2+i)$.", "1+3i", "3i + 1", "(1+i)(2+i)"),
    ("Solve $x^2 - 20 = 5$ for $x > 0$.", "5", "x = 5", "x^2 - 20 = 5"),
    ("Write $2x + y = 3$ in slope-intercept form.", "y = -2x+3", "y = 3 - 2x", "2x + y = 3"),
    ("Find $2a + b$.", "7", "2a + b = 7", "3a + b = 7"),
    ("A coin has bias 0.5. How likely is a tail?", r"\frac12", "0.5", "0.25"),
    ("One of 4 aces in 52 cards?", r"\frac{1}{13}", "4/52", "4/13"),
    ("How many are left after 5 days?", "18", "After 5 days, 18 are left.", "It is 5, and 18 went ¦ 18 or 5"),
    ("How many are left after 5 days?", "5", "5 are left", "After 5 days, 18 are left."),
    ("What percent is lost?", "0.5", "0.5%", "50%"),
    ("How much, in millions?", "5", "5 million", "5000000"),
    ("Give the angle in degrees.", r"90^\circ", "90", r"\pi/2"),
    ("List them in increasing order.", "1, 2, 3", "1,2,3 ¦ (1, 2, 3)", "3, 2, 1"),
    ("Find all angles, separated by commas.", "30,150", "150, 30", "30"),
    ("Find the pair $(n, k)$.", "(5, 2)", "k = 2, n = 5", "k = 5, n = 2"),
    ("Write 42 in base 8.", "52", "52_8", "42"),
    (r"A mass $m$ on a rod of length $L$ falls $h$ under $g$.", "2", r"2 \text{ m}", "2m ¦ 2h ¦ 2L ¦ 2mg"),
    ("A mass m falls from a height h.", "2", "2 meters", "2m ¦ 2 h"),
    ("Solve 3m + 1 = 7.", "2", "m = 2", "2m"),
    (r"A rope of 5 m loses $3 \text{ m}$. What is left, in m?", "2", "2m ¦ 2 m", "2 cm"),
    (r"A disc turns at $\Omega$, with friction $\mu$.", "2", "2", r"2\Omega ¦ 2 \mu g"),
    (r"Two resistors of $1\,\Omega$ are in series.", "2", r"2\,\Omega", "1"),
    ("Each costs 50 cents. How many dollars do 36 cost?", "18", "$18", "18 cents"),
    ("How many cents are left?", "18", "18 cents", "18 dollars"),
    ("It takes hours. How many minutes are left?", "18", "18 min", "18 hours"),
    ("How many fewer has Bo?", "18", "18 fewer ¦ 18 less", "19 fewer"),
    ("Round it to the nearest integer.", "2", r"\sqrt3 \approx 2 ¦ 1.5 \approx 2", r"2.9 \approx 2"),
    ("Which bits are sent?", "011", "011", "11"),
    (r"Which? $\textbf{(A) }10\qquad\textbf{(B) }\frac12$", "B", "0.5 ¦ (B) 1/2", "10 ¦ (B) 10"),
    ("Which?\nA. 10\nB. 12\nC. 14", "12", "B ¦ B. 12", "A ¦ A. 12 ¦ B. 10"),
]


def verify(answer, key, problem="Solve it."):
    return Math().verify(problem, answer, reference=key)


def rows(table):
    return [pytest.param(*row.split(" ¦ ", 1), id=row[:40]) for row in table.strip().splitlines()]


@pytest.mark.parametrize(("key", "answers"), rows(RIGHT))
def test_a_right_answer_is_accepted_however_it_is_written(key, answers):
    verdicts = {answer: verify(answer, key) for answer in answers.split(" ¦ ")}

    assert {answer: verdict.reason for answer, verdict in verdicts.items() if not verdict} == {}


@pytest.mark.parametrize(("key", "answers"), rows(WRONG))
def test_a_near_miss_or_a_hedge_is_wrong(key, answers):
    assert [answer for answer in answers.split(" ¦ ") if verify(answer, key).verdict != "wrong"] == []


@pytest.mark.parametrize(("problem", "key", "right", "wrong"), IN_CONTEXT)
def test_the_problem_decides_which_forms_answer_it(problem, key, right, wrong):
    answers = f"{right} ¦ {wrong}".split(" ¦ ")

    assert [answer for answer in answers if verify(answer, key, problem)] == right.split(" ¦ ")


def test_the_reason_says_when_only_the_work_is_missing():
    assert "not worked out" in verify("2^{10}", "1024", "Compute $2^{10}$.").reason


@pytest.mark.parametrize(
    "answer",
    [
        "9^{9^{9^{9}}}",
        "10^{10^{10}} - 10^{10^{10}} + 1",
        "(10^{100})!",
        "1e" + "9" * 3000,
        r"\sin(10^{8000})",
        r"\binom{10^{100}}{10^{50}}",
        "(" * 1500 + "1" + ")" * 1500,
        "-" * 3000 + "1",
        "1^" * 1500 + "1",
        r"\sqrt" * 700 + "1",
        r"\sin " * 700 + "1",
        r"\frac" * 700 + "1",
        r"\begin{matrix}" * 250 + "1",
        r"1 \pm " * 500 + "1",
        "1" * 100_000,
    ],
    ids=lambda answer: answer[:20],
)
def test_huge_numbers_and_deep_nesting_are_wrong_and_end(answer):
    assert verify(answer, "1").verdict == "wrong"


def test_code_is_not_run(tmp_path):
    code = f"open({str(tmp_path / 'ran')!r}, 'w').write('1')"

    assert not verify(code, "1")
    assert not verify("1", code, problem=code)
    assert not list(tmp_path.iterdir())


PIECES = r"""1 2 0 1.5 1,000 x y e i \pi \infty + - * / ^ _ ! = < \ge \ne \approx \in \pm \mp , : . ( ) [ ]
{ } \{ \} | \frac \sqrt \binom \sin \log \max \lfloor \rfloor \cup \begin{pmatrix} \end{pmatrix} & \\ \text{
\boxed{ % ° $ or is cm million two (A) \mathbb{R} \setminus \emptyset 1e3 ²"""
TEXTS = st.lists(st.sampled_from([*PIECES.split(), " "]), max_size=8).map("".join)


@settings(max_examples=300, deadline=None, derandomize=True)
@given(TEXTS, TEXTS, TEXTS)
def test_any_text_gets_a_verdict(problem, answer, key):
    assert verify(answer, key, problem).verdict in ("correct", "wrong")
