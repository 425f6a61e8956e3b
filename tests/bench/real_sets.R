# Writes the 36 other regressions of docs/estimators.md into the working folder, for real.py.
# It needs the packages named below, which Debian has as r-cran-*.
sets <- list(
 list("MASS","Boston",medv~.),
 list("AER","CPS1985",wage~.),
 list("AER","CPS1988",log(wage)~.),
 list("AER","HousePrices",price~.),
 list("AER","CASchools",read~students+teachers+calworks+lunch+computer+expenditure+income+english),
 list("AER","CreditCard",expenditure~reports+age+income+owner+selfemp+dependents+months+majorcards+active),
 list("AER","NMES1988",visits~health+chronic+adl+age+gender+married+school+income+employed+insurance),
 list("AER","Guns",log(violent)~prisoners+afam+cauc+male+population+income+density+law),
 list("AER","Fatalities",fatal~spirits+unemp+income+beertax+baptist+dry+youngdrivers+miles+pop),
 list("AER","CollegeDistance",score~.),
 list("AER","TeachingRatings",eval~minority+age+gender+credits+beauty+division+native+tenure+students),
 list("AER","PSID1982",log(wage)~.),
 list("AER","PSID1976",fincome~hours+youngkids+oldkids+age+education+hhours+hage+heducation+hwage+unemp+city),
 list("AER","HMDA",pirat~hirat+lvrat+unemp+selfemp+insurance+single+afam),
 list("AER","PhDPublications",articles~.),
 list("AER","RecreationDemand",costS~trips+quality+ski+income+userfee+costC),
 list("AER","Municipalities",expenditures~revenues+grants),
 list("carData","SLID",wages~.),
 list("carData","Salaries",salary~.),
 list("carData","Mroz",lwg~.),
 list("modeldata","ames",Sale_Price~Lot_Area+Year_Built+Gr_Liv_Area+Total_Bsmt_SF+Garage_Area+Full_Bath+Bedroom_AbvGr+Fireplaces+Wood_Deck_SF+Longitude+Latitude+Central_Air),
 list("modeldata","concrete",compressive_strength~.),
 list("modeldata","Sacramento",price~beds+baths+sqft+type+latitude+longitude),
 list("modeldata","biomass",HHV~carbon+hydrogen+oxygen+nitrogen+sulfur),
 list("modeldata","penguins",body_mass_g~.),
 list("modeldata","credit_data",Amount~Seniority+Time+Age+Expenses+Income+Assets+Debt+Price+Records),
 list("modeldata","attrition",MonthlyIncome~Age+JobLevel+TotalWorkingYears+YearsAtCompany+DistanceFromHome+NumCompaniesWorked+Gender+OverTime),
 list("modeldata","Chicago",ridership~Austin+Quincy_Wells+Belmont+Clark_Lake+temp+wind+percip+humidity),
 list("modeldata","car_prices",Price~Mileage+Cylinder+Doors+Cruise+Sound+Leather+Cadillac+Chevy+Saab+convertible),
 list("mlbench","Ozone",V4~V5+V6+V7+V8+V10+V11+V12+V13),
 list("mlbench","PimaIndiansDiabetes2",insulin~.),
 list("datasets","quakes",stations~.),
 list("plm","EmplUK",emp~wage+capital+output+year),
 list("plm","RiceFarms",goutput~size+seed+urea+phosphate+pesticide+totlabor+wage+price),
 list("mlmRev","Exam",normexam~standLRT+schavg+sex+vr+intake),
 list("plm","Males",wage~year+school+exper+union+married+health))
set.seed(1)
for (set in sets) {
  loaded <- new.env()
  data(list = set[[2]], package = set[[1]], envir = loaded)
  frame <- model.frame(set[[3]], as.data.frame(get(set[[2]], loaded)))
  table <- cbind(y = model.response(frame), model.matrix(set[[3]], frame)[, -1, drop = FALSE])
  if (nrow(table) > 6000) table <- table[sample(nrow(table), 6000), ]
  write.csv(table, paste0(set[[2]], ".csv"), row.names = FALSE)
}
